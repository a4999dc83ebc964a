#include "descriptors.h"

#include "gate/staged.h"

#include <sys/syscall.h>

enum { FIRST_SHORT_LIVED = 512 };

static bool is_watched(int fd) { return fd >= FIRST_WATCHED && fd <= LAST_WATCHED; }

void discard_fd(int *fd) {
  if (is_watched(*fd) && syscall(NR_CLOSE_RANGE, *fd, *fd, 0) == 0) {
    *fd = -1;
  }
  close_fd(fd);
}

int copy_fd(int fd) {
  int copy = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, is_watched(fd) ? FIRST_WATCHED : 0);
  return fd >= 0 && copy < 0 ? -errno : copy;
}

int keep_fd(int fd) {
  bool moves = fd >= FIRST_SHORT_LIVED && fd < FIRST_WATCHED;
  int moved = moves ? fcntl(fd, F_DUPFD_CLOEXEC, LAST_WATCHED + 1) : -1;
  if (moved < 0) {
    return fd;
  }
  close(fd);
  return moved;
}

int reopen(int fd, int flags) {
  int opened = fd < 0 ? fd : open(fd_path(fd).text, flags | O_CLOEXEC);
  return fd >= 0 && opened < 0 ? -errno : opened;
}

int submit_to_gate(int fd) {
  if (!is_watched(fd)) {
    return 0;
  }
  int copy = copy_fd(fd), error = copy < 0 ? -copy : errno_of(close(copy));
  if (error != 0 && is_watched(copy)) {
    discard_fd(&copy); // a refusal leaves it open
  }
  return error;
}
