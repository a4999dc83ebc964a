// Tells the sandbox's TCP servers from the host's, which share one network namespace. /proc/net/tcp
// is read each time, because the host may have taken a port that the sandbox has closed.
#pragma once

#include <stdbool.h>

// Listens, and returns zero or an errno.
int open_server(int fd, int queue);

// Whether the port has a listener, and every listener on it is the sandbox's.
bool sandbox_serves(unsigned port);
bool host_serves(unsigned port);
