// The engine's PID namespace can lie beneath the sandbox's only if its user namespace does too. So
// the sandbox's maps the subordinate ids as well, which no command has the capability to take.

#include "subordinate_ids.h"

#include "common/channel.h"
#include "common/fd.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int fail(const char *step) {
  perror(step);
  return 125;
}

int new_user_namespace(bool (*map)(pid_t, char *const *), char *const *ranges) {
  int hold[2];
  signal(SIGCHLD, SIG_DFL); // if it were ignored, waitpid would report no status
  if (!check(pipe2(hold, O_CLOEXEC), "make a pipe")) {
    return -1;
  }
  pid_t holder = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
  if (holder == 0) {
    close(hold[1]);
    _exit(read(hold[0], &(char){0}, 1) < 0);
  }
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/ns/user", holder);
  int made = check(holder, "make a user namespace") && map(holder, ranges)
                 ? checked(open(path, O_RDONLY | O_CLOEXEC), "hold the user namespace")
                 : -1;
  close(hold[0]);
  close(hold[1]);
  if (holder > 0) {
    waitpid(holder, NULL, 0);
  }
  return made;
}

static pid_t start_mapper(pid_t holder, char *const *range, unsigned own) {
  char target[16], id[16];
  snprintf(target, sizeof target, "%d", holder);
  snprintf(id, sizeof id, "%u", own);
  pid_t child = fork();
  if (child == 0) {
    execl(range[0], range[0], target, id, id, "1", range[1], range[1], range[2], NULL);
    _exit(fail(range[0]));
  }
  return child;
}

static bool succeeds(pid_t child) {
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

// A mapper that fails prints its own reason.
static bool run_mappers(pid_t holder, char *const *ranges) {
  pid_t users = start_mapper(holder, ranges, getuid());
  pid_t groups = start_mapper(holder, ranges + ID_ARGUMENTS / 2, getgid());
  errno = EPERM;
  return succeeds(users) && succeeds(groups);
}

static int execute(char **command) {
  execv(command[0], command);
  return fail(command[0]);
}

int run_with_ids(char **argument) {
  int made = new_user_namespace(run_mappers, argument);
  if (made < 0 || dup2(made, CHANNEL_FD + 1) < 0 || fcntl(CHANNEL_FD + 1, F_SETFD, 0) < 0) {
    return fail("make a user namespace");
  }
  return execute(argument + ID_ARGUMENTS);
}

// Only ambient capabilities outlast execve for a user other than root.
int run_as_owner(char **argument) {
  int made = new_user_namespace(run_mappers, argument);
  if (made < 0 || setns(made, CLONE_NEWUSER) < 0) {
    return fail("make a user namespace");
  }
  unsigned kept = 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER;
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {{kept, kept, kept}};
  if (syscall(SYS_capset, &header, sets) < 0 ||
      prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0) < 0 ||
      prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_FOWNER, 0, 0) < 0) {
    return fail("keep the capabilities");
  }
  return execute(argument + ID_ARGUMENTS);
}
