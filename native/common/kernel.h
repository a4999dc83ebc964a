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
  NR_FSPICK = 433,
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

// openat2's RESOLVE_ flags.
enum { NO_XDEV = 1, NO_MAGIC_LINKS = 2, NO_SYMLINKS = 4, IN_ROOT = 16 };

// mount_setattr's argument.
struct mount_change {
  uint64_t set, clear, propagation, user_namespace;
};
