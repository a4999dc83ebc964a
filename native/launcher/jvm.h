#pragma once

// The folder lib/berm beside this program's own.
char *find_installation(void);

// Sets this process's variables for Berm's JVM, and returns the command line that starts it.
// The property may be NULL.
char **prepare_jvm(char **words, char *property);

// Adds one more property to that command line, which has room for it.
void add_property(char **command, char *property);

// Replaces this process with that command line. Returns only if it fails, with errno set.
void exec_jvm(char **command);
