// Gets a copy of a caller's socket. Containers often deny pidfd_getfd. There the broker creates
// each socket itself, and retains a copy until it connects or listens, or its creator closes it.
#pragma once

#include "common/seccomp_notify.h"

bool must_retain_sockets(void);
int make_retained_socket(const struct call *call);

// The socket in the call's first argument, or minus errno. For a socket that is no longer retained,
// that is -EISCONN if it listens, and otherwise -ENOTCONN.
int borrow_socket(const struct call *call);

// Closes the copies that are no longer needed, and returns whether any is left.
bool sweep_retained_sockets(void);

// A SOL_SOCKET option, or -1.
int socket_option(int fd, int name);
bool has_peer(int fd);
