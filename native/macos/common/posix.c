#define _DARWIN_UNLIMITED_SELECT // or select refuses descriptors from 1024 on

#include "posix.h"

#include "common/clock.h"
#include "darwin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HANG_UP_CHECK_MS = 250 };

// The sets are made to measure, so the macros for fd_set do not apply.
static unsigned char bit_of(int fd) { return (unsigned char)(1 << fd % CHAR_BIT); }

static int what_happened(const struct pollfd *one, const unsigned char *in,
                         const unsigned char *out) {
  if (one->events == POLLHUP) {
    return isatty(one->fd) ? 0 : POLLHUP; // a terminal that has hung up answers no request
  }
  return one->events & ((in[one->fd / CHAR_BIT] & bit_of(one->fd) ? POLLIN : 0) |
                        (out[one->fd / CHAR_BIT] & bit_of(one->fd) ? POLLOUT : 0));
}

static int select_once(struct pollfd *source, nfds_t count, long long millis) {
  int limit = 0;
  for (nfds_t i = 0; i < count; i++) {
    limit = source[i].fd >= limit ? source[i].fd + 1 : limit;
  }
  size_t size = sizeof(fd_set) * ((size_t)limit / FD_SETSIZE + 1);
  unsigned char *in = calloc(2, size);
  if (in == NULL) {
    return -1;
  }
  unsigned char *out = in + size;
  for (struct pollfd *one = source; one < source + count; one++) {
    if (one->fd >= 0 && one->events & POLLIN) {
      in[one->fd / CHAR_BIT] |= bit_of(one->fd);
    }
    if (one->fd >= 0 && one->events & POLLOUT) {
      out[one->fd / CHAR_BIT] |= bit_of(one->fd);
    }
    if (one->fd >= 0 && one->events == POLLHUP && (millis < 0 || millis > HANG_UP_CHECK_MS)) {
      millis = HANG_UP_CHECK_MS;
    }
  }
  struct timeval time = {millis / 1000, (suseconds_t)(millis % 1000 * 1000)};
  int error =
      select(limit, (fd_set *)in, (fd_set *)out, NULL, millis < 0 ? NULL : &time) < 0 ? errno : 0;
  int ready = 0;
  for (struct pollfd *one = source; one < source + count; one++) {
    one->revents = (short)(one->fd < 0                   ? 0
                           : error == 0                  ? what_happened(one, in, out)
                           : fcntl(one->fd, F_GETFD) < 0 ? POLLNVAL
                                                         : 0);
    ready += one->revents != 0;
  }
  free(in);
  errno = error;
  return ready == 0 && error != 0 && error != EINTR ? -1 : ready;
}

int wait_for(struct pollfd *source, nfds_t count, int millis) {
  long long end = monotonic_millis() + millis, left = millis;
  int ready;
  do {
    ready = select_once(source, count, left);
  } while (ready == 0 && (millis < 0 || (left = end - monotonic_millis()) > 0));
  return ready;
}

int prepare_fd(int fd, bool nonblocking) {
  if (fd >= 0) {
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, (fcntl(fd, F_GETFL) & ~O_NONBLOCK) | (nonblocking ? O_NONBLOCK : 0));
  }
  return fd;
}

int make_pipe(int ends[2]) {
  if (pipe(ends) < 0) {
    return -1;
  }
  prepare_fd(ends[0], false);
  prepare_fd(ends[1], false);
  return 0;
}

int close_from(int first) {
  DIR *all = opendir("/dev/fd");
  if (all == NULL) {
    return -1;
  }
  int highest = 0;
  for (struct dirent *entry; (entry = readdir(all)) != NULL;) {
    highest = atoi(entry->d_name) > highest ? atoi(entry->d_name) : highest;
  }
  closedir(all);
  for (int fd = first; fd <= highest; fd++) {
    close(fd);
  }
  return 0;
}

static int caught[2];

static void note_signal(int number) {
  int before = errno;
  (void)!write(caught[1], &(unsigned char){(unsigned char)number}, 1);
  errno = before;
}

int watch_signals(const sigset_t *wanted) {
  if (pipe(caught) < 0) {
    return -1;
  }
  prepare_fd(caught[1], true);
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  for (int number = 1; number < NSIG; number++) {
    if (sigismember(wanted, number) == 1) {
      sigaction(number, &action, NULL);
    }
  }
  sigprocmask(SIG_UNBLOCK, wanted, NULL);
  return prepare_fd(caught[0], true);
}

int next_signal(int watch) {
  unsigned char number;
  return read(watch, &number, 1) == 1 ? number : 0;
}

static int within(int socket, int folder, const char *name, bool binding) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(name) >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  strcpy(address.sun_path, name);
  if (enter_folder(folder) < 0) {
    return -1;
  }
  struct sockaddr *to = (struct sockaddr *)&address;
  int result = binding ? bind(socket, to, sizeof address) : connect(socket, to, sizeof address);
  int error = errno;
  enter_folder(-1);
  errno = error;
  return result;
}

int connect_within(int socket, int folder, const char *name) {
  return within(socket, folder, name, false);
}

int bind_within(int socket, int folder, const char *name) {
  return within(socket, folder, name, true);
}
