#include "git_locks.h"

#include "common/process.h"
#include "common/process_tree.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 5000, MAX_PAUSES = 400 };

static bool is_live_git(pid_t pid) {
  struct process process;
  return read_process(pid, &process) && process.state != 'Z' &&
         (strcmp(process.name, "git") == 0 || strncmp(process.name, "git-", 4) == 0);
}

// Git exits on the first SIGTERM, so a repeat only reaches a git that has started since.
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
