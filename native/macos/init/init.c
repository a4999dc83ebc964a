// Init, the sandbox's first process. When it returns, the monitor kills everything else inside.

#include "init.h"

#include "children.h"
#include "command.h"
#include "macos/common/posix.h"
#include "monitor.h"
#include "reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool confined, finished;

static bool is_refused(int result) { return result < 0 && (errno == EPERM || errno == EACCES); }

static int connect_to(int port) {
  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  int result = fd < 0 ? -1 : connect(fd, (struct sockaddr *)&address, sizeof address);
  int error = errno;
  close(fd);
  errno = error;
  return result;
}

// try FILE PORT: both are the supervisor's own, and must be out of reach
static void try_boundary(struct message *request) {
  const char *file = request->word[1];
  const char *possible = !is_refused(open(file, O_RDONLY))   ? "read a file"
                         : !is_refused(open(file, O_WRONLY)) ? "write a file"
                         : !is_refused(kill(getppid(), 0))   ? "signal a process"
                         : !is_refused(connect_to((int)number(request->word[2]))) ? "reach a port"
                                                                                  : NULL;
  confined = possible == NULL;
  finished = !confined;
  send_reply(confined ? "ok" : "error", 0, confined ? "" : possible, NULL, 0);
}

// watch MILLISECONDS, with zero for no limit
static void watch(struct message *request) {
  long long timeout = (long long)number(request->word[1]);
  if (write(MONITOR_FD, &timeout, sizeof timeout) == sizeof timeout) {
    send_reply("ok", 0, "", NULL, 0);
  } else {
    refuse("set the timer");
  }
}

static void start_reaper(struct message *request) {
  if (fork() == 0) {
    _exit(run_reaper(request->fd[0]));
  }
}

static void finish(struct message *request) {
  (void)request;
  finished = true;
}

int run_init(void) {
  static const struct handler first[] = {{"try", 3, 0, try_boundary}, {0}};
  static const struct handler later[] = {
      {"terminal", 1, 0, open_terminal}, {"watch", 2, 0, watch},
      {"start", 5, 3, start_command},    {"signal", 3, 0, signal_command},
      {"resume", 2, 0, resume_command},  {"reaper", 1, 1, start_reaper},
      {"finish", 1, 0, finish},          {0},
  };
  char ready = 0;
  if (fcntl(MONITOR_FD, F_SETFD, FD_CLOEXEC) < 0 || write(MONITOR_FD, &ready, 1) != 1 ||
      read(MONITOR_FD, &ready, 1) != 1) {
    return 125;
  }
  struct pollfd source[] = {{CHANNEL_FD, POLLIN, 0}, {watch_children(), POLLIN, 0}};
  send_reply("ok", 0, "", NULL, 0);
  while (!finished && wait_for(source, 2, -1) >= 0) {
    if (source[0].revents != 0 && !serve(confined ? later : first)) {
      break;
    }
    int status;
    for (pid_t pid; (pid = next_child(source[1].fd, &status)) > 0;) {
      finished |= report_on_command(pid, status);
      if (WIFSTOPPED(status) && (pid != command_pid() || !command_runs())) {
        kill(pid, SIGCONT); // a reaper
      }
    }
  }
  return 0;
}
