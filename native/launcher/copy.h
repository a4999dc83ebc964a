// Output that the client copies, where the command cannot be given the user's own stream.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_COPIES = 3 };

// From now on, what can be read from one descriptor is written to the other. A filtered
// copy cannot reach the clipboard.
void begin_copy(int from, int to, bool filtered);

// Replaces output streams that are files by pipes. The sandbox's rules are fixed before the file is
// known, so the command could not open it again as /dev/stdout.
void pipe_files(int *streams);

void watch_copies(struct pollfd *source);
void heed_copies(const struct pollfd *source);

// Copies what is waiting.
void drain_copies(void);

// If the command has left processes that write to a file, a child goes on copying for them.
void leave_copier(void);

bool refused_clipboard(void);

// Whether any output could not be written.
bool lost_output(void);
