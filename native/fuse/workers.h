// The threads that read requests. One is always idle, so a slow call delays only its own caller.
#pragma once

#include "request.h"

// FUSE_INTERRUPT
handler interrupt;

// Fails at the limit on processes. A thread must then not wait for another request.
bool ensure_idle_worker(void);

// Sleeps before another try. Returns EINTR if the caller has got a signal, and ENOLCK if no other
// thread could answer the request that ends the wait.
int pause_request(const struct request *request, unsigned attempt);

// close returns before its FUSE_RELEASE is answered. This waits for those that have been read.
void await_releases(void);
