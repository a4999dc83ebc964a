#include "adapters.h"
#include "macos/common/posix.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

_Static_assert(LOCK_SH == 1 && LOCK_EX == 2 && LOCK_NB == 4 && O_WRONLY == 1 && O_RDWR == 2 &&
                   POLLIN == 1 && POLLOUT == 4 && POLLHUP == 0x10,
               "Fd.java and Poll.java use these numbers");

// Linux's structure, with the bits and keys that Tty.java knows. The others wait in the rest.
struct modes {
  uint32_t input, output, control, local;
  uint8_t line, key[19];
  struct termios rest;
};
_Static_assert(sizeof(struct modes) <= 128, "Tty.java leaves this much room");

struct pair {
  unsigned linuxs, own;
};

static const struct pair INPUT[] = {{0x1, IGNBRK},  {0x2, BRKINT}, {0x8, PARMRK},
                                    {0x20, ISTRIP}, {0x40, INLCR}, {0x80, IGNCR},
                                    {0x100, ICRNL}, {0x400, IXON}, {0}};
static const struct pair OUTPUT[] = {{0x1, OPOST}, {0x4, ONLCR}, {0}};
static const struct pair LOCAL[] = {{0x1, ISIG},    {0x2, ICANON},    {0x8, ECHO},
                                    {0x40, ECHONL}, {0x8000, IEXTEN}, {0}};
static const struct pair KEYS[] = {{0, VINTR}, {4, VEOF}, {5, VTIME}, {6, VMIN}, {10, VSUSP}};

static uint32_t take_bits(tcflag_t *own, const struct pair *bit) {
  uint32_t taken = 0;
  for (; bit->own != 0; bit++) {
    taken |= *own & bit->own ? bit->linuxs : 0;
    *own &= ~(tcflag_t)bit->own;
  }
  return taken;
}

static void put_bits(tcflag_t *own, const struct pair *bit, uint32_t given) {
  for (; bit->own != 0; bit++) {
    *own |= given & bit->linuxs ? bit->own : 0;
  }
}

// Each setting is kept in one place only, since Java compares modes by their bytes.
static int get_modes(int fd, struct modes *modes) {
  struct termios *own = &modes->rest;
  if (tcgetattr(fd, own) < 0) {
    return -1;
  }
  own->c_lflag &= ~(tcflag_t)PENDIN; // a state of the kernel's, and no setting
  modes->input = take_bits(&own->c_iflag, INPUT);
  modes->output = take_bits(&own->c_oflag, OUTPUT);
  modes->local = take_bits(&own->c_lflag, LOCAL);
  for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++) {
    modes->key[KEYS[i].linuxs] = own->c_cc[KEYS[i].own];
    own->c_cc[KEYS[i].own] = 0;
  }
  return 0;
}

static int set_modes(int fd, int when, const struct modes *modes) {
  struct termios own = modes->rest;
  put_bits(&own.c_iflag, INPUT, modes->input);
  put_bits(&own.c_oflag, OUTPUT, modes->output);
  put_bits(&own.c_lflag, LOCAL, modes->local);
  for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++) {
    own.c_cc[KEYS[i].own] = modes->key[KEYS[i].linuxs];
  }
  return tcsetattr(fd, when, &own);
}

static int adapt_ioctl(int fd, long request, void *argument) {
  switch (request) {
  case 0x5401:
    return get_modes(fd, argument);
  case 0x5403:
    return set_modes(fd, TCSADRAIN, argument);
  case 0x5404:
    return set_modes(fd, TCSAFLUSH, argument);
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

static int adapt_poll(struct pollfd *source, nfds_t count, int millis) {
  return wait_for(source, count, millis);
}

const struct adapter DESCRIPTOR_CALLS[] = {
    ADAPTED(ioctl),   ADAPTED(fcntl),   ADAPTED(pipe2),    ADAPTED(dup3),
    ADAPTED(poll),    UNCHANGED(close), UNCHANGED(flock),  UNCHANGED(read),
    UNCHANGED(write), UNCHANGED(pread), UNCHANGED(pwrite), {0},
};
