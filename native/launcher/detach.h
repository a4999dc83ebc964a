#pragma once

// Starts a program, and returns its exit status, or 0 as soon as it prints a NUL byte.
int run_detached(char **command);
