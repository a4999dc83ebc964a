// Whether a program waits for input on the sandbox's terminal. This only looks, and no program can
// notice it. It needs Linux.
#pragma once

#include <stdbool.h>

// Opens the other end of a master without blocking, and not as the controlling terminal. On macOS
// it fails.
int open_inner(int master);

// Whether a thread sleeps in read, poll, select or epoll_wait for it. If in doubt, one does.
bool has_reader(int master, int inner);
