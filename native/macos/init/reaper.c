// macOS lets no process adopt orphans, so the tree is the reaper's session and all that descends
// from it. A daemon that has left both lives until the monitor ends the sandbox.

#include "reaper.h"

#include "children.h"
#include "command.h"
#include "common/keyboard_signals.h"
#include "macos/common/darwin.h"
#include "macos/common/posix.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHANNEL, CHILDREN, OUTPUT, ERRORS, SOURCES };
enum { MOST_ANCESTORS = 1024, LINGER_MS = 2000 };

static struct pollfd source[SOURCES];

static bool is_in_tree(pid_t pid) {
  pid_t parent;
  for (int i = 0; i < MOST_ANCESTORS && pid > 1 && (parent = parent_of(pid)) >= 0; i++) {
    if (getsid(pid) == getpid()) {
      return true;
    }
    pid = parent;
  }
  return false;
}

// Returns whether the tree has a process. All are found first, while the parents are alive.
static bool signal_tree(int number) {
  pid_t *all = list_processes();
  size_t found = 0;
  for (pid_t *pid = all; pid != NULL && *pid != 0; pid++) {
    if (*pid != getpid() && is_in_tree(*pid)) {
      all[found++] = *pid;
    }
  }
  for (size_t i = 0; i < found; i++) {
    kill(all[i], number);
  }
  free(all);
  return found > 0;
}

static void reap(void) {
  int status;
  for (pid_t pid; (pid = next_child(source[CHILDREN].fd, &status)) > 0;) {
    report_on_command(pid, status);
  }
}

static void kill_tree(void) {
  while (signal_tree(SIGKILL)) {
    usleep(1000);
  }
  if (command_runs()) { // in case processes cannot be listed
    kill(command_pid(), SIGKILL);
  }
  reap();
}

// discard [outputs]: a background server would get SIGPIPE once berm exec stops reading
static void discard(struct message *request) {
  for (size_t i = 0; i < request->fds && OUTPUT + i < SOURCES; i++) {
    source[OUTPUT + i].fd = prepare_fd(take_fd(request, i), true);
  }
}

static bool drain_outputs(void) {
  static char ignored[1 << 16];
  for (struct pollfd *output = source + OUTPUT; output < source + SOURCES; output++) {
    ssize_t count = output->revents == 0 ? 1 : read(output->fd, ignored, sizeof ignored);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
      close(output->fd);
      output->fd = -1;
    }
  }
  return source[OUTPUT].fd >= 0 || source[ERRORS].fd >= 0;
}

int run_reaper(int channel) {
  static const struct handler handlers[] = {
      {"terminal", 1, 0, open_terminal}, {"start", 5, 3, start_command},
      {"signal", 3, 0, signal_command},  {"resume", 2, 0, resume_command},
      {"discard", 1, 1, discard},        {0},
  };
  if (prepare_fd(dup2(channel, CHANNEL_FD), false) < 0 || close_from(CHANNEL_FD + 1) < 0 ||
      setsid() < 0 || !restore_keyboard_signals()) {
    return 125;
  }
  source[CHANNEL] = (struct pollfd){CHANNEL_FD, POLLIN, 0};
  source[CHILDREN] = (struct pollfd){watch_children(), POLLIN, 0};
  source[OUTPUT] = source[ERRORS] = (struct pollfd){-1, POLLIN, 0};
  send_reply("ok", 0, "", NULL, 0);
  while (wait_for(source, SOURCES, source[CHANNEL].fd < 0 ? LINGER_MS : -1) >= 0) {
    if (source[CHANNEL].revents != 0 && !serve(handlers)) {
      if (send(CHANNEL_FD, "", 0, MSG_NOSIGNAL) == 0) { // the supervisor is still listening
        kill_tree();
        return 0;
      }
      source[CHANNEL].fd = -1;
    }
    reap();
    // The reaper leads the session, so its exit would hang up the remaining processes' terminal.
    if (!drain_outputs() && source[CHANNEL].fd < 0 && !signal_tree(0)) {
      return 0;
    }
  }
  return 125;
}
