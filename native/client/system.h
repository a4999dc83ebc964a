// The calls in which Linux and macOS differ. posix.h, among the sources for macOS, describes them.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#ifdef BERM_MACOS

#include "macos/common/darwin.h"
#include "macos/common/posix.h"

enum { FOLDER_ONLY = O_SEARCH };

static inline int next_signal_and_origin(int watch, bool *from_kernel) {
  *from_kernel = false;
  return next_signal(watch);
}

#else

#include "common/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { FOLDER_ONLY = O_PATH | O_DIRECTORY };

static inline char *own_path(void) { return realpath("/proc/self/exe", NULL); }

static inline int wait_for(struct pollfd *source, nfds_t count, int millis) {
  return poll(source, count, millis);
}

static inline int make_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC); }

static inline int close_from(int first) { return (int)syscall(NR_CLOSE_RANGE, first, ~0U, 0); }

static inline int watch_signals(const sigset_t *wanted) {
  sigprocmask(SIG_BLOCK, wanted, NULL);
  return signalfd(-1, wanted, 0);
}

static inline int next_signal_and_origin(int watch, bool *from_kernel) {
  struct signalfd_siginfo caught;
  bool found = read(watch, &caught, sizeof caught) > 0;
  *from_kernel = found && caught.ssi_code == SI_KERNEL;
  return found ? (int)caught.ssi_signo : 0;
}

static inline int next_signal(int watch) { return next_signal_and_origin(watch, &(bool){0}); }

static inline int connect_within(int socket, int folder, const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
  return connect(socket, (struct sockaddr *)&address, sizeof address);
}

#endif
