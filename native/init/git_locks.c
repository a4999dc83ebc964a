#include "git_locks.h"

#include "common/kernel.h"
#include "common/process_tree.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { PAUSE_MICROSECONDS = 5000, MAX_PAUSES = 400 };

static bool is_live_git(pid_t pid) {
  char path[32], text[256] = {0};
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  SCOPED int file = open(path, O_RDONLY | O_CLOEXEC);
  const char *name = read(file, text, sizeof text - 1) > 0 ? strchr(text, '(') : NULL;
  const char *after_name = strrchr(text, ')');
  return name != NULL && after_name != NULL && strncmp(after_name, ") Z", 3) != 0 &&
         (strncmp(name, "(git)", 5) == 0 || strncmp(name, "(git-", 5) == 0);
}

// Git ends at the first signal, so another one only reaches a git that has started since.
static bool signal_gits(void) {
  const pid_t *pids;
  bool any = false;
  for (ssize_t i = list_tree(&pids); i-- > 0;) {
    if (is_live_git(pids[i]) && (!in_host_pid_namespace() || descends_from(pids[i], getpid()))) {
      any = kill(pids[i], SIGTERM) == 0 || any;
      kill(pids[i], SIGCONT);
    }
  }
  return any;
}

void terminate_git(void) {
  for (int pauses = 0; pauses < MAX_PAUSES && signal_gits(); pauses++) {
    usleep(PAUSE_MICROSECONDS);
  }
}
