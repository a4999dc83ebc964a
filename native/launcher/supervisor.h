#pragma once

// Starts the JVM as a child, and is its client. Ends as the JVM ends, by its status or its signal.
int run_supervised(char **words);

// Starts a JVM that stays, and returns its exit status, or 0 as soon as it prints a NUL byte.
int run_detached(char **words, char *property);

// The status by which RunCommand.java says that a --detach among its words is the command's own.
enum { NOT_DETACHED = 75 };
