// The output of "berm exec" that goes to files.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_COPIES = 2 };

// Replaces output streams that are files by pipes. The sandbox's rules are fixed before the file is
// known, so the command could not open it again as /dev/stdout.
void pipe_files(int *streams);

void watch_copies(struct pollfd *source);
void serve_copies(const struct pollfd *source);

// Copies what is waiting.
void drain_copies(void);

// If the command has left processes that write to a file, a child goes on copying for them.
void leave_copier(void);

// Whether any output could not be written.
bool lost_output(void);
