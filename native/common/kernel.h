// Kernel interfaces that are newer than the headers of the oldest systems Berm builds on.
// Calls added since Linux 5.1 have one number on every architecture.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

enum {
  NR_OPEN_TREE = 428,
  NR_MOVE_MOUNT = 429,
  NR_FSOPEN = 430,
  NR_FSCONFIG = 431,
  NR_FSMOUNT = 432,
  NR_PIDFD_OPEN = 434,
  NR_CLOSE_RANGE = 436,
  NR_OPENAT2 = 437,
  NR_PIDFD_GETFD = 438,
  NR_MOUNT_SETATTR = 442,
  NR_LANDLOCK_CREATE_RULESET = 444,
  NR_LANDLOCK_ADD_RULE = 445,
  NR_LANDLOCK_RESTRICT_SELF = 446,
  NR_FCHMODAT2 = 452,
};

enum { NO_MAGIC_LINKS = 2, NO_LINKS = 4, IN_ROOT = 16 };
enum { AS_FOLDER = O_PATH | O_DIRECTORY | O_CLOEXEC };

struct mount_change {
  uint64_t set, clear, propagation, user_namespace;
};

struct landlock_ruleset {
  uint64_t files, network, scopes;
};

struct landlock_path {
  uint64_t access;
  int32_t fd;
} __attribute__((packed));

// Opens a path as a path, and follows no link.
static inline int open_no_symlinks(const char *path) {
  uint64_t how[3] = {O_PATH | O_NOFOLLOW | O_CLOEXEC, 0, NO_LINKS};
  return (int)syscall(NR_OPENAT2, AT_FDCWD, path, how, sizeof how);
}

static inline void close_fd(int *fd) {
  if (*fd >= 0) {
    close(*fd);
  }
}

// Declares a descriptor that is closed when it goes out of scope.
#define SCOPED __attribute__((cleanup(close_fd)))
