// berm-files reads and writes files for a hosted sandbox's client. It is an ordinary command
// inside, so it has the sandbox's rights and enforces nothing. Its output is words that each end
// with NUL. A failure is a message on standard error, with errno as the exit status. FileCalls.java
// is the other end.
#pragma once

#include <stdbool.h>

// Ends the program unless a call has succeeded.
void require(bool ok, const char *path);

// The caller frees it.
char *join(const char *folder, const char *name);

// Visits each entry of a folder, in order of name. Returns false if the folder cannot be read.
bool each_entry(const char *folder, void (*visit)(const char *path, int depth), int depth);

// Starts the name of a file that is still being written.
#define DRAFT_PREFIX ".berm-draft-"

void write_file(const char *path);

_Noreturn void watch(const char *folder, bool recursive);
