// A reaper serves the same requests about its command as init does, on a channel of its own. It is
// not dumpable, so no command can open that channel through /proc.

#include "reaper.h"

#include "command.h"
#include "common/fd.h"
#include "common/keyboard_signals.h"
#include "common/process.h"
#include "confine.h"
#include "gate/gate.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { CHANNEL, CHILDREN, FIRST_OUTPUT, SOURCES = FIRST_OUTPUT + 2 };

static struct pollfd source[SOURCES];

// discard [outputs]: a background server would get SIGPIPE once berm exec stops reading
static void discard(struct message *request) {
  for (size_t i = 0; i < request->fds && FIRST_OUTPUT + i < SOURCES; i++) {
    source[FIRST_OUTPUT + i].fd = take_fd(request, i);
    fcntl(source[FIRST_OUTPUT + i].fd, F_SETFL, O_NONBLOCK);
  }
}

static void drain(struct pollfd *output) {
  static char ignored[1 << 16];
  ssize_t count = output->revents == 0 ? 1 : read(output->fd, ignored, sizeof ignored);
  if (count == 0 || (count < 0 && errno != EAGAIN)) {
    close_fd(&output->fd);
  }
}

// Returns whether any child is left.
static bool reap(void) {
  clear_child_signal(source[CHILDREN].fd);
  int status;
  pid_t pid;
  while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
    report_on_command(pid, status);
  }
  return pid == 0;
}

bool has_subreapers(void) {
  return prctl(PR_GET_CHILD_SUBREAPER, &(int){0}) == 0 || errno != EINVAL;
}

static bool set_up(int channel) {
  return block_all_signals() && restore_keyboard_signals() && separate_from_other_commands() &&
         dup3(channel, CHANNEL_FD, O_CLOEXEC) >= 0 &&
         syscall(NR_CLOSE_RANGE, renumber_gate_fds(CHANNEL_FD + 1), INT32_MAX, 0) == 0 &&
         setsid() >= 0 && (prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || !has_subreapers()) &&
         (source[CHILDREN].fd = open_child_signals()) >= 0;
}

int run_reaper(int channel) {
  static const struct handler handlers[] = {
      {"terminal", 1, 0, open_terminal},
      {"identify", 1, 0, identify_command},
      {"start", 5, 3, start_command},
      {"signal", 3, 0, signal_command},
      {"resume", 2, 0, resume_command},
      {"discard", 1, 1, discard},
      {0},
  };
  for (size_t i = 0; i < SOURCES; i++) {
    source[i] = (struct pollfd){.fd = i == CHANNEL ? CHANNEL_FD : -1, .events = POLLIN};
  }
  set_command(0); // init may have a command and a terminal of its own
  set_terminal(-1);
  if (!set_up(channel)) {
    return 125;
  }
  while (poll(source, SOURCES, -1) >= 0) {
    bool unheard = source[CHANNEL].revents != 0 && !serve(handlers);
    if (unheard) {
      source[CHANNEL].fd = -1;
    }
    if ((unheard || source[CHILDREN].revents != 0) && !reap() &&
        (source[CHANNEL].fd < 0 || command_pid() != 0)) {
      return 0;
    }
    for (size_t i = FIRST_OUTPUT; i < SOURCES; i++) {
      drain(&source[i]);
    }
  }
  return 125;
}
