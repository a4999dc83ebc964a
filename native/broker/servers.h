// Tells the sandbox's TCP servers from the host's, with which they share their ports. The kernel's
// table is read each time, since a port that the sandbox has let go may be the host's by now.
#pragma once

#include <stdbool.h>

// Listens, and returns zero or an errno.
int open_server(int fd, int queue);

// Whether something listens at a port, and all that does is the sandbox's.
bool sandbox_serves(unsigned port);
bool host_serves(unsigned port);
