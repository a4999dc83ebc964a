#include "copy_up_workers.h"

#include "init/confine.h"
#include "rename_check.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_MOVERS = 64, FIRST_CGROUP = 3 };

static pid_t mover[MAX_MOVERS];
static size_t movers;
static int locks = -1;
static bool recalled;

static bool report(struct message *request, int error) {
  return write(request->fd[0], &(unsigned char){(unsigned char)error}, 1) == 1;
}

static int work(struct message *request) {
  close(CHANNEL_FD);
  // The copying counts against the command's limits.
  for (size_t i = FIRST_CGROUP; i < request->fds; i++) {
    if (write(request->fd[i], "0", 1) < 0) {
      return errno;
    }
  }
  struct rlimit files; // two for each level of the tree
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return make_movable((struct rename_call){request->fd[1], request->fd[2], request->word[1],
                                           request->word[2], (unsigned)number(request->word[3])},
                      locks);
}

void start_mover(struct message *request) {
  if (locks < 0) {
    locks = memfd_create("locks", MFD_CLOEXEC);
  }
  // Blocked from before the fork, so that no signal but SIGKILL ends a mover halfway.
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pid_t child = is_confined() && !recalled && locks >= 0 && movers < MAX_MOVERS ? fork() : -1;
  if (child == 0) {
    _exit(!report(request, work(request)));
  }
  sigprocmask(SIG_SETMASK, &before, NULL);
  if (child > 0) {
    mover[movers++] = child;
  } else {
    report(request, 0); // at the limit on processes, the overlay answers for itself
  }
}

void note_mover(pid_t pid, int status) {
  for (size_t i = 0; i < movers; i++) {
    if (mover[i] == pid && WIFSTOPPED(status)) {
      kill(pid, SIGCONT);
    } else if (mover[i] == pid) {
      mover[i] = mover[--movers];
    }
  }
}

void recall_movers(void) {
  recalled = true;
  for (size_t i = 0; i < movers; i++) {
    kill(mover[i], SIGTERM);
  }
}

bool is_mover(pid_t pid) {
  for (size_t i = 0; i < movers; i++) {
    if (mover[i] == pid) {
      return true;
    }
  }
  return false;
}

bool has_movers(void) { return movers > 0; }
