#include "processes.h"

#include "common/fd.h"
#include "common/process_tree.h"

#include <stdio.h>

enum { NONE = -1 };

// target is the argument that names the process. kind is the value that the first argument must
// have, as PRIO_PROCESS for setpriority.
static const struct form {
  const char *name;
  int target, kind;
  bool takes_groups;
} FORMS[] = {
    {"kill", 0, NONE, true},
    {"fcntl", 2, NONE, true}, // F_SETOWN, which says where SIGIO goes
    {"tkill", 0, NONE, false},
    {"tgkill", 0, NONE, false},
    {"rt_sigqueueinfo", 0, NONE, false},
    {"rt_tgsigqueueinfo", 0, NONE, false},
    {"prlimit64", 0, NONE, false},
    {"sched_setaffinity", 0, NONE, false},
    {"sched_setattr", 0, NONE, false},
    {"sched_setparam", 0, NONE, false},
    {"sched_setscheduler", 0, NONE, false},
    {"setpriority", 1, 0, false},
    {"ioprio_set", 1, 1, false},
    {0},
};

static pid_t first;

void set_process_root(pid_t pid) { first = pid; }

// One member decides: a group lies within one session, and init has called setsid.
static bool is_own_group(pid_t group) {
  if (getpgid(group) == group) {
    return descends_from(group, first);
  }
  const pid_t *pids;
  for (ssize_t left = list_tree(&pids); left-- > 0;) {
    if (getpgid(pids[left]) == group && descends_from(pids[left], first)) {
      return true;
    }
  }
  return false;
}

static int supervisor(const struct call *call, const struct form *form) {
  pid_t target = (pid_t)call->argument[form->target];
  if (target == -1 || target == INT32_MIN ||
      (form->kind != NONE && (int)call->argument[0] != form->kind)) {
    return EPERM;
  }
  bool own = target < 0 ? form->takes_groups && is_own_group(-target)
                        : target == 0 || target == call->thread || descends_from(target, first);
  return own ? PROCEED : ESRCH;
}

// TIOCGPTPEER. A Landlock rule for /dev/pts would grant the user's terminals as well.
static int open_peer(const struct call *call) {
  char about[32], path[32];
  snprintf(about, sizeof about, "fdinfo/%d", (int)call->argument[0]);
  long index = caller_field(call, about, "\ntty-index:", 10);
  if (index < 0) {
    return ENOTTY;
  }
  int flags = (int)call->argument[2];
  snprintf(path, sizeof path, "/dev/pts/%ld", index);
  SCOPED int peer = open(path, (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC);
  if (peer < 0) {
    return errno;
  }
  // If the caller closed the master meanwhile, the index could now be another terminal's.
  int added = caller_field(call, about, "\ntty-index:", 10) == index
                  ? return_descriptor(call, peer, flags)
                  : -EIO;
  return added < 0 ? -added : ANSWERED;
}

int handle_process_call(const struct call *call) {
  for (const struct form *form = FORMS; form->name != NULL; form++) {
    if (is_call(call, form->name)) {
      return supervisor(call, form);
    }
  }
  return is_call(call, "ioctl") ? open_peer(call) : UNHANDLED;
}
