#include "intercept.h"

#include "common/fd.h"
#include "common/process_tree.h"
#include "common/seccomp_notify.h"
#include "confine.h"
#include "gate/caller.h"
#include "gate/gate.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static struct sock_filter code[BPF_MAXINSNS];
static struct sock_fprog filter = {0, code};

// A child tries the filter now, so that berm plan, which starts no command, fails as a run would.
void prepare_interception(struct message *request) {
  read_filter(request, &filter);
  pid_t child = fork();
  if (child == 0) {
    _exit(create_listener(&filter) < 0 ? errno : 0);
  }
  int status;
  bool ok = check(child, "fork") && check(waitpid(child, &status, 0), "wait for a child");
  if (ok && status != 0) {
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    ok = check(-1, "make a seccomp listener");
  }
  answer(ok);
}

bool can_listen(void) {
  code[0] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  filter.len = 1;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && create_listener(&filter) >= 0;
}

bool will_intercept(void) { return filter.len > 0; }

bool begin_interception(void) {
  drop_thread_allowance(has_gate());
  restore_umask();
  if (!will_intercept()) {
    return true;
  }
  // Without a user namespace that it owns, the supervisor can read the first execve's arguments
  // only from a dumpable process.
  if (in_host_pid_namespace()) {
    prctl(PR_SET_DUMPABLE, 1);
  }
  SCOPED int listener = apply_gate_ruleset() ? create_listener(&filter) : -1;
  if (listener < 0 || gate_listens()) {
    return listener >= 0 && send_to_gate(listener);
  }
  send_reply("ok", 0, "", &listener, 1);
  return true;
}
