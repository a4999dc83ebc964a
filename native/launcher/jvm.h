#pragma once

// Sets this process's variables for Berm's JVM, and returns the command line that starts it.
// The property may be NULL.
char **prepare_jvm(char **words, char *property);

// Replaces this process with that command line. Returns only if it fails, with errno set.
void exec_jvm(char **command);
