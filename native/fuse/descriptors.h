// The gate judges a protected file when a descriptor in its watched range is closed, and reports
// the real file's status for an fstat there; see gate/staged.h. Only a container's own close and
// fstat may have those effects.
#pragma once

#include "common/fd.h"

// Closes without the gate, and sets the descriptor to -1. A negative value stays.
void discard_fd(int *fd);
#define DISCARDED __attribute__((cleanup(discard_fd)))

// The rest return minus errno for a failure, and pass one on that they are given.

// A duplicate, which is in the watched range if the original is.
int copy_fd(int fd);

// Moves a descriptor that will stay open, so that many of them do not fill the watched range.
int keep_fd(int fd);

// Opens the same file again, also from O_PATH.
int reopen(int fd, int flags);

// Has the gate judge a watched file as if it were closed. Returns zero or the refusal's errno.
int submit_to_gate(int fd);
