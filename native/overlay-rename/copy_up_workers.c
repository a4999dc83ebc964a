#include "copy_up_workers.h"

#include "common/fd.h"
#include "common/process.h"
#include "init/confine.h"
#include "init/freezer.h"
#include "rename_check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { MAX_WORKERS = 64, FIRST_CGROUP = 3 };

static pid_t worker[MAX_WORKERS];
static size_t workers;
static int locks = -1;
static bool cancelled;

static bool report(struct message *request, int error) {
  return write(request->fd[0], &(unsigned char){(unsigned char)error}, 1) == 1;
}

static int work(struct message *request) {
  close(CHANNEL_FD);
  // The copying counts against the command's limits.
  if (!join_cgroups(request, FIRST_CGROUP)) {
    return errno;
  }
  raise_fd_limit(); // the copy-up holds two for each level of the tree
  return prepare_rename((struct rename_call){request->fd[1], request->fd[2], request->word[1],
                                             request->word[2], (unsigned)number(request->word[3])},
                        locks);
}

void start_copy_up(struct message *request) {
  if (locks < 0) {
    locks = memfd_create("locks", MFD_CLOEXEC);
  }
  // Blocked from before the fork, so that no signal but SIGKILL ends a worker halfway.
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  bool wanted = is_confined() && !cancelled && !is_frozen();
  pid_t child = wanted && locks >= 0 && workers < MAX_WORKERS ? fork() : -1;
  if (child == 0) {
    _exit(!report(request, work(request)));
  }
  sigprocmask(SIG_SETMASK, &before, NULL);
  if (child > 0) {
    worker[workers++] = child;
  } else {
    report(request, 0); // at the limit on processes, the overlay answers for itself
  }
}

void note_copy_up_status(pid_t pid, int status) {
  for (size_t i = 0; i < workers; i++) {
    if (worker[i] == pid && WIFSTOPPED(status)) {
      kill(pid, SIGCONT);
    } else if (worker[i] == pid) {
      worker[i] = worker[--workers];
    }
  }
}

void cancel_copy_ups(void) {
  cancelled = true;
  for (size_t i = 0; i < workers; i++) {
    kill(worker[i], SIGTERM);
  }
}

bool is_copy_up_worker(pid_t pid) {
  for (size_t i = 0; i < workers; i++) {
    if (worker[i] == pid) {
      return true;
    }
  }
  return false;
}

bool has_copy_ups(void) { return workers > 0; }

bool has_running_copy_up(void) {
  for (size_t i = 0; i < workers; i++) {
    struct process process;
    if (read_process(worker[i], &process) && process.state != 'Z') {
      kill(worker[i], SIGCONT); // a command may have stopped it
      return true;
    }
  }
  return false;
}
