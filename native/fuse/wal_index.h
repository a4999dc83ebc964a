// SQLite's connections share a WAL index, the "-shm" file, through mmap, and change it only under
// the locks on eight of its bytes. Containers map a copy of its pages, which is exchanged at each
// lock and unlock. Writing a page back could erase what the command has changed meanwhile, and so
// corrupt the database.
//
// So while any container holds one of those locks, the server holds all eight, and the command's
// SQLite waits. Containers, which share their pages, lock against each other on spare bytes.
//
// The caller makes one call at a time.
#pragma once

#include "nodes.h"

#include <fcntl.h>

// If the range is one of those locks, moves it to the spare bytes and returns true.
bool move_wal_lock(const struct handle *handle, struct flock *lock);

// Takes all eight locks, unless the server has them. Returns zero or an errno.
int hold_wal_index(const struct handle *handle);

// Frees each index in which no container holds a lock.
void release_idle_wal_indexes(void);
