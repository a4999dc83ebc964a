// What the gate learns of a caller from /proc.
#pragma once

#include "common/seccomp_notify.h"

// Opens one of its descriptors (AT_FDCWD: its current folder) with O_PATH, or returns minus errno.
int open_caller_fd(const struct call *call, int fd, int flags);

// Whether the caller's descriptor has O_PATH. Call open_caller_fd first.
bool is_o_path(int fd);

// Each gate thread has a umask of its own, by unshare(CLONE_FS). Docker's seccomp filter denies
// that call. There the process's umask becomes 0, and the gate masks each mode itself.
void detect_shared_umask(void);
bool unshare_umask(void); // in a new gate thread
void restore_umask(void); // in a new command

// Makes the caller's umask apply to what this thread next creates in a folder with that mode.
int apply_caller_umask(const struct call *call, int folder, uint64_t *mode);

// For a call that would block. No signal to the caller could interrupt the gate's thread, so the
// gate polls instead. Returns zero after a moment, or the outcome if the caller has exited or has a
// signal pending.
int sleep_before_retry(const struct call *call);

void close_caller_files(void);
