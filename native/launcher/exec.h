#pragma once

// Runs one command in a live sandbox, through ExecConnection.java, and returns its exit status.
int run_exec(char **arguments);
