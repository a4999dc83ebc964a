#include "monitor.h"

#include "children.h"
#include "common/channel.h"
#include "common/clock.h"
#include "macos/common/darwin.h"
#include "macos/common/posix.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_MS = 2000, SWEEP_MS = 30000, HOUR_MS = 3600000 };
enum { SUPERVISOR, CHILDREN, FIRST, SOURCES };

static const char *mark;
static pid_t first; // zero once it is reaped

// Returns whether any may be left.
static bool signal_all(int number) {
  pid_t *all = list_processes();
  bool found = all == NULL;
  for (pid_t *pid = all; pid != NULL && *pid != 0; pid++) {
    if (bears_mark(*pid, mark) && parent_of(*pid) >= 0) {
      found = true;
      kill(*pid, number);
    }
  }
  free(all);
  return found;
}

// A process may fork and exit while a list is read, so one empty list is not enough.
static void sweep(void) {
  if (first > 0) {
    kill(first, SIGKILL);
  }
  long long end = monotonic_millis() + SWEEP_MS;
  for (int empty = 0; empty < 2 && monotonic_millis() < end;) {
    empty = signal_all(SIGKILL) ? 0 : empty + 1;
    usleep(empty == 0 ? 1000 : 0);
  }
}

static int start_init(char **launch) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || (first = fork()) < 0) {
    return -1;
  }
  if (first == 0) {
    if (setsid() >= 0 && dup2(ends[1], MONITOR_FD) >= 0 && close_from(MONITOR_FD + 1) == 0) {
      execv(launch[0], launch);
    }
    perror(launch[0]);
    _exit(125);
  }
  close(ends[1]);
  return ends[0];
}

static bool verify_init(int socket) {
  char ready;
  if (read(socket, &ready, 1) != 1) {
    return false; // sandbox-exec has said why
  }
  if (!bears_mark(first, mark) || bears_mark(getpid(), mark)) {
    fputs("its processes cannot be told from others\n", stderr);
    return false;
  }
  return write(socket, &ready, 1) == 1;
}

// Returns whether the time ran out.
static bool watch(int socket) {
  struct pollfd source[SOURCES] = {
      {STDIN_FILENO, POLLIN, 0}, {watch_children(), POLLIN, 0}, {socket, POLLIN, 0}};
  long long deadline = 0, timeout;
  bool timed_out = false;
  for (;;) {
    int status;
    for (pid_t pid; (pid = next_child(source[CHILDREN].fd, &status)) > 0;) {
      if (!WIFSTOPPED(status)) {
        first = 0;
        return timed_out;
      }
      kill(pid, SIGCONT);
    }
    long long left = deadline == 0 ? HOUR_MS : deadline - monotonic_millis();
    if (left <= 0 && !timed_out) {
      timed_out = true;
      signal_all(SIGTERM);
      signal_all(SIGCONT);
      deadline = monotonic_millis() + GRACE_MS;
    } else if (left <= 0 || wait_for(source, SOURCES, left > HOUR_MS ? HOUR_MS : (int)left) < 0 ||
               source[SUPERVISOR].revents != 0) {
      return timed_out;
    } else if (source[FIRST].revents != 0) {
      source[FIRST].fd = -1; // it is set once, before any command runs
      if (read(socket, &timeout, sizeof timeout) == sizeof timeout && timeout > 0) {
        deadline = monotonic_millis() + timeout;
      }
    }
  }
}

int run_monitor(const char *name, char **launch) {
  mark = name;
  signal(SIGCHLD, SIG_DFL);
  int socket = close_from(CHANNEL_FD + 1) < 0 || chdir("/") < 0 ? -1 : start_init(launch);
  if (socket < 0) {
    perror("berm-init: start the first process");
    return 125;
  }
  if (!verify_init(socket)) {
    kill(first, SIGKILL);
    waitpid(first, NULL, 0);
    return 125;
  }
  bool timed_out = watch(socket);
  sweep();
  // Only now, since a suspended supervisor could make this wait. It reads until this process ends.
  if (timed_out) {
    send_reply("limit", 0, "timeout", NULL, 0);
  }
  if (first > 0) {
    waitpid(first, NULL, 0);
  }
  return 0;
}
