#include "adapters.h"
#include "macos/common/posix.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

_Static_assert(LOCK_SH == 1 && LOCK_EX == 2 && LOCK_NB == 4 && O_WRONLY == 1 && O_RDWR == 2 &&
                   POLLIN == 1 && POLLOUT == 4 && POLLHUP == 0x10,
               "Fd.java and Poll.java use these numbers");

static int adapt_ioctl(int fd, long request, void *argument) {
  switch (request) {
  case 0x540b:
    return tcflush(fd, TCIFLUSH);
  case 0x540f:
    return ioctl(fd, TIOCGPGRP, argument);
  case 0x5413:
    return ioctl(fd, TIOCGWINSZ, argument);
  case 0x5414:
    return ioctl(fd, TIOCSWINSZ, argument);
  case 0x541b:
    return ioctl(fd, FIONREAD, argument);
  default:
    return fail_with(ENOTTY);
  }
}

static int adapt_fcntl(int fd, int command, int argument) {
  int flags = fcntl(fd, F_GETFL);
  if (flags < 0) {
    return -1;
  }
  switch (command) {
  case 2:
    return fcntl(fd, F_SETFD, FD_CLOEXEC);
  case 3:
    return (flags & O_ACCMODE) | (flags & O_NONBLOCK ? LINUX_NONBLOCK : 0);
  case 4:
    return fcntl(fd, F_SETFL, (flags & ~O_NONBLOCK) | (argument & LINUX_NONBLOCK ? O_NONBLOCK : 0));
  case 1030:
    return fcntl(fd, F_DUPFD_CLOEXEC, argument);
  default:
    return fail_with(EINVAL);
  }
}

static int adapt_pipe2(int *ends, int flags) {
  return flags == LINUX_CLOEXEC ? make_pipe(ends) : fail_with(EINVAL);
}

static int adapt_dup3(int from, int to, int flags) {
  return dup2(from, to) < 0 || fcntl(to, F_SETFD, flags & LINUX_CLOEXEC ? FD_CLOEXEC : 0) < 0 ? -1
                                                                                              : to;
}

const struct adapter DESCRIPTOR_CALLS[] = {
    ADAPTED(ioctl),
    ADAPTED(fcntl),
    ADAPTED(pipe2),
    ADAPTED(dup3),
    {"poll", (void (*)(void))wait_for},
    UNCHANGED(close),
    UNCHANGED(isatty),
    UNCHANGED(flock),
    UNCHANGED(read),
    UNCHANGED(write),
    UNCHANGED(pread),
    UNCHANGED(pwrite),
    {0},
};
