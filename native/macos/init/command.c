#include "command.h"

#include "macos/common/errors.h"
#include "macos/common/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

extern char **environ;

void refuse(const char *step) { send_reply("error", linux_error(errno), step, NULL, 0); }

// The profile lets a process use only those terminals that it or its ancestors have made.
void open_terminal(struct message *request) {
  (void)request;
  int master = posix_openpt(O_RDWR | O_NOCTTY), terminal;
  const char *name =
      master < 0 || grantpt(master) < 0 || unlockpt(master) < 0 ? NULL : ptsname(master);
  if (name == NULL || (terminal = set_terminal(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC))) < 0 ||
      ioctl(terminal, TIOCSCTTY, 0) < 0) {
    refuse("open a terminal");
  } else {
    send_reply("ok", 0, "", (int[]){master, terminal}, 2);
  }
  close(master);
}

// Runs in the child, and returns only the step that failed.
static const char *become_command(struct message *request) {
  enter_own_group(number(request->word[2]));
  for (size_t i = 0; i < request->fds; i++) { // macOS cannot receive them so
    if (fcntl(request->fd[i], F_SETFD, FD_CLOEXEC) < 0 ||
        (i < 3 && dup2(request->fd[i], (int)i) < 0)) {
      return "connect the streams";
    }
  }
  if (chdir(request->word[1]) < 0) {
    return "enter the folder";
  }
  size_t gap = 3;
  while (gap < request->words && *request->word[gap] != 0) {
    gap++;
  }
  errno = EINVAL;
  if (gap + 1 < request->words) {
    request->word[gap] = NULL;
    environ = request->word + 3;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(request->word[gap + 1], request->word + gap + 1);
  }
  return "execute";
}

void start_command(struct message *request) {
  struct {
    int error;
    char step[60];
  } failure = {0};
  int report[2];
  errno = EPERM;
  if (command_runs() || make_pipe(report) < 0) {
    refuse("make a pipe");
    return;
  }
  pid_t child = fork();
  if (child == 0) {
    const char *step = become_command(request);
    failure.error = errno;
    strcpy(failure.step, step);
    _exit(write(report[1], &failure, sizeof failure) < 0 ? 125 : 127);
  }
  if (child < 0) {
    refuse("fork");
  }
  close(report[1]);
  if (child > 0 && read(report[0], &failure, sizeof failure) == sizeof failure) {
    errno = failure.error;
    refuse(failure.step);
  } else if (child > 0) {
    set_command(child);
    send_reply("ok", 0, "", NULL, 0);
  }
  close(report[0]);
}
