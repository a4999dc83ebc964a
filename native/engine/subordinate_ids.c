// setns(2) needs CAP_SYS_ADMIN over the namespace to join, which a sibling user namespace never
// has. So the sandbox's and the engine's user namespaces get a common parent that maps the ids of
// both.

#include "subordinate_ids.h"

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

// The child stays in the first user namespace, where the setuid bit counts, and waits for a byte.
static pid_t start_mapper(char **range, unsigned own, const int go[2]) {
  char target[16], id[16];
  snprintf(target, sizeof target, "%d", getpid());
  snprintf(id, sizeof id, "%u", own);
  pid_t child = fork();
  if (child == 0) {
    close(go[1]);
    if (read(go[0], &(char){0}, 1) == 1) {
      execl(range[0], range[0], target, id, id, "1", range[1], range[1], range[2], NULL);
      perror(range[0]);
    }
    _exit(125);
  }
  return child;
}

static bool succeeds(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

// A mapper that fails has printed its own reason.
static int map_ids(char **argument) {
  int go[2];
  signal(SIGCHLD, SIG_DFL); // if it were ignored, waitpid would report no status
  if (pipe2(go, O_CLOEXEC) < 0) {
    return fail("make a pipe");
  }
  pid_t users = start_mapper(argument, getuid(), go);
  pid_t groups = start_mapper(argument + ID_ARGUMENTS / 2, getgid(), go);
  if (users < 0 || groups < 0 || unshare(CLONE_NEWUSER) < 0 || write(go[1], "ug", 2) != 2) {
    return fail("make a user namespace");
  }
  return succeeds(users) && succeeds(groups) ? 0 : 125;
}

static int execute(char **command) {
  execv(command[0], command);
  return fail(command[0]);
}

int run_with_ids(char **argument) {
  return map_ids(argument) != 0 ? 125 : execute(argument + ID_ARGUMENTS);
}

// Only ambient capabilities outlast execve for a user other than root.
int run_as_owner(char **argument) {
  if (map_ids(argument) != 0) {
    return 125;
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
