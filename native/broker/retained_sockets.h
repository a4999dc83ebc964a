// Gets hold of a caller's socket. Containers often forbid pidfd_getfd. There the broker makes each
// socket itself, and keeps a copy until it is connected or listens, or its maker has closed it.
#pragma once

#include "common/seccomp_notify.h"

bool must_retain_sockets(void);
int make_retained_socket(const struct call *call);

// The socket in the call's first argument, or minus errno. A copy that was let go is -EISCONN if it
// was listening, and otherwise -ENOTCONN.
int borrow_socket(const struct call *call);

// Returns whether any is still kept.
bool sweep_retained_sockets(void);

// An option at the level of the socket, or -1.
int socket_option(int fd, int name);
bool has_peer(int fd);
