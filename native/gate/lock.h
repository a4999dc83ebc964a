// Keeps a name's meaning fixed from the gate's look at it to the call that it makes. Whatever can
// put another file or folder at a path takes the lock exclusively. It spans the project's runs.
#pragma once

#include <stdbool.h>

void set_lock_file(int file);
void lock_names(bool exclusive);

// Does nothing unless this thread has the lock.
void unlock_names(void);
