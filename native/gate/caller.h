// What the gate learns of a caller from /proc.
#pragma once

#include "common/seccomp_notify.h"

// Opens one of its descriptors, or with AT_FDCWD its folder, as a path. Fails with minus errno.
int open_caller_fd(const struct call *call, int fd, int flags);

// Whether the descriptor that was just opened so is, in the caller, only a path too.
bool is_o_path(int fd);

// Gives this thread the caller's umask, so that a default ACL overrides it as usual.
int copy_caller_umask(const struct call *call);

// For a call that would block, and can only be tried again, since no signal could take this thread
// out of it. Returns zero after a moment, or the outcome if the caller has gone or has a signal.
int sleep_before_retry(const struct call *call);

void close_caller_files(void);
