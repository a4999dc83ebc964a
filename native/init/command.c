#include "command.h"

#include "common/fd.h"
#include "common/process.h"
#include "confine.h"
#include "intercept.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum step { JOIN, STREAMS, FOLDER, INTERCEPT, EXECUTE };
static const char *const STEP_NAME[] = {"join the cgroup", "connect the streams",
                                        "enter the folder", "make a seccomp listener", "execute"};

struct failure {
  enum step step;
  int error;
};

static bool wants_identity;

// identify: before it executes, the command will send one end of a socket pair. SO_PEERCRED then
// gives the supervisor the command's id in the host's PID namespace.
void identify_command(struct message *request) {
  (void)request;
  wants_identity = true;
}

static bool send_identity(void) {
  int pair[2];
  bool made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0;
  if (made) {
    send_reply("ok", 0, "", pair, 1);
  }
  return made;
}

// gVisor has no TIOCGPTPEER.
static int open_other_end(int master) {
  int flags = O_RDWR | O_NOCTTY | O_CLOEXEC, fd = ioctl(master, TIOCGPTPEER, flags);
  const char *name = fd < 0 ? ptsname(master) : NULL;
  return name == NULL ? fd : open(name, flags);
}

// Under the broker, Landlock denies init /dev/pts, so the request brings both ends.
void open_terminal(struct message *request) {
  bool given = request->fds == 2;
  int terminal = -1;
  SCOPED int master =
      given ? take_fd(request, 0) : open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  bool ok = check(master, "open a terminal") && check(unlockpt(master), "unlock the terminal") &&
            check(terminal = set_terminal(given ? take_fd(request, 1) : open_other_end(master)),
                  "open the terminal's other end") &&
            check(ioctl(terminal, TIOCSCTTY, 0), "take the terminal");
  answer_with_fds(ok, (int[]){master, terminal}, 2);
}

// Root owns the host's device nodes, and could fchmod one through a standard stream. So the stream
// is reopened from the sandbox's /dev, whose mounts are read-only.
static int own_copy(int stream) {
  static const char *const DEVICES[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                        "/dev/random", "/dev/urandom", NULL};
  struct stat given, own;
  if (fstat(stream, &given) == 0 && S_ISCHR(given.st_mode)) {
    for (const char *const *path = DEVICES; *path != NULL; path++) {
      if (stat(*path, &own) == 0 && own.st_rdev == given.st_rdev) {
        return open(*path, (fcntl(stream, F_GETFL) & O_ACCMODE) | O_CLOEXEC);
      }
    }
  }
  return stream;
}

// posix_spawn leaves glibc's internal signals 32 and 33 ignored, and glibc's sigaction refuses to
// reset them.
void reset_signals(void) {
  for (int own = 32; own <= 33; own++) {
    syscall(SYS_rt_sigaction, own, (uint64_t[4]){0}, NULL, sizeof(uint64_t));
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

char **take_environment(char **words) {
  char **end = environ = words;
  while (*end != NULL && **end != 0) {
    end++;
  }
  if (*end == NULL || end[1] == NULL) {
    errno = EINVAL;
    return NULL;
  }
  *end = NULL;
  return end + 1;
}

// Runs in the child, and returns only the step that failed.
static enum step become_command(struct message *request) {
  if (!join_cgroups(request, 3)) {
    return JOIN;
  }
  enter_own_group(number(request->word[2]));
  for (int stream = 0; stream < 3; stream++) {
    if (dup2(own_copy(request->fd[stream]), stream) < 0) {
      return STREAMS;
    }
  }
  if (wants_identity && !send_identity()) {
    return STREAMS;
  }
  if (chdir(request->word[1]) < 0) {
    return FOLDER;
  }
  if (!begin_interception()) {
    return INTERCEPT;
  }
  reset_signals();
  char **command = take_environment(request->word + 3);
  if (command != NULL) {
    execvp(command[0], command);
  }
  return EXECUTE;
}

// vfork, because fork is slow under gVisor or emulation. An intercepted child needs fork: it may
// set PR_SET_DUMPABLE, which would apply to init's memory too.
static pid_t spawn(struct message *request, int report) {
  char **own = environ;
  pid_t child = will_intercept() ? fork() : vfork();
  if (child == 0) {
    enum step step = become_command(request);
    struct failure failure = {step, errno};
    _exit(write(report, &failure, sizeof failure) < 0 ? 125 : 127);
  }
  environ = own;
  return child;
}

// start FOLDER FOREGROUND NAME=VALUE... "" ARGUMENT... [stdin, stdout, stderr, cgroup files...]
void start_command(struct message *request) {
  int report[2];
  errno = EPERM;
  if (!check(is_confined() && command_pid() == 0 ? 0 : -1, "start before the rules apply") ||
      !check(pipe2(report, O_CLOEXEC), "make a pipe")) {
    answer(false);
    return;
  }
  struct failure failure;
  pid_t child = spawn(request, report[1]);
  bool forked = check(child, "fork");
  close(report[1]);
  if (forked && read(report[0], &failure, sizeof failure) == sizeof failure) {
    send_reply("error", failure.error, STEP_NAME[failure.step], NULL, 0);
  } else if (forked) {
    set_command(child);
    send_reply("ok", child, "", NULL, 0);
  } else {
    answer(false);
  }
  close(report[0]);
}
