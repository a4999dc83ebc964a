// The name lock keeps a path from changing between the gate's check and its system call. A call
// that can put another file or folder at a path takes it exclusively. All runs of a project share
// it.
#pragma once

#include <stdbool.h>

void set_lock_file(int file);
void lock_names(bool exclusive);

// Does nothing unless this thread has the lock.
void unlock_names(void);
