// The broker has the user's rights and no capabilities. It copies a call's arguments once, then
// checks and uses the copy. It lets the kernel continue a call only if the registers alone decide
// it, since another thread could change the caller's memory after the check.

#include "broker.h"

#include "common/channel.h"
#include "common/fd.h"
#include "common/landlock.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "common/seccomp_notify.h"
#include "init/confine.h"
#include "init/init.h"
#include "processes.h"
#include "retained_sockets.h"
#include "sockets.h"
#include "unix_sockets.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { SWEEP_MS = 200 };

static pid_t first;

static int become_init(int channel) {
  // Signals are blocked, as process 1 of a PID namespace would ignore them.
  if (!block_all_signals() || setsid() < 0 || dup3(channel, CHANNEL_FD, O_CLOEXEC) < 0 ||
      syscall(NR_CLOSE_RANGE, CHANNEL_FD + 1, ~0U, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
      prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
    return 125;
  }
  int status = run_init(false, NULL);
  kill_tree(); // the broker may be gone
  return status;
}

// If /proc belongs to another PID namespace, its ids name unrelated processes.
static bool has_own_proc(void) {
  char name[16] = {0};
  bool own = readlink("/proc/self", name, sizeof name - 1) > 0 && atoi(name) == getpid();
  errno = ESRCH;
  return check(own ? 0 : -1, "find this process in /proc");
}

// With Landlock's signal scope, not even a bug in the broker can signal a process outside.
static bool scope(uint64_t scopes) {
  enum { RENAME_ACROSS_FOLDERS = 1 << 13 };
  if (scopes == 0) {
    return true;
  }
  // The sandbox inherits this layer, and any layer forbids such renames unless it grants them.
  SCOPED int ruleset = create_ruleset(RENAME_ACROSS_FOLDERS, 0, scopes);
  SCOPED int root = open("/", O_PATH | O_CLOEXEC);
  return ruleset >= 0 && add_rule(ruleset, root, RENAME_ACROSS_FOLDERS) && apply_ruleset(ruleset);
}

// start-init SCOPES [init's channel, the gateway's]; answers 1 if socket(2) must be intercepted too
static void start_init(struct message *request) {
  if (!has_own_proc() || !check(can_read_memory() ? 0 : -1, "read a process's memory") ||
      !check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges") ||
      !check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans") ||
      !scope(number(request->word[1])) || !check(first = fork(), "fork")) {
    answer(false);
    return;
  }
  if (first == 0) {
    _exit(become_init(request->fd[0]));
  }
  raise_fd_limit();
  set_process_root(first);
  set_gateway_socket(take_fd(request, 1));
  if (drop_capabilities() && begin_unix_sockets()) {
    send_reply("ok", must_retain_sockets(), "", NULL, 0);
  } else {
    answer(false);
  }
}

// writable PATH...
static void add_writable(struct message *request) {
  bool ok = true;
  for (size_t i = 1; ok && i < request->words; i++) {
    SCOPED int place = open_no_symlinks(request->word[i]);
    ok = check(place, "open a writable path") && allow_binding(place);
  }
  answer(ok);
}

// terminal; answers with both ends, which a confined process could not open
static void make_terminal(struct message *request) {
  (void)request;
  SCOPED int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  SCOPED int other = -1;
  bool ok = check(master, "open a terminal") && check(unlockpt(master), "unlock the terminal") &&
            check(other = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC),
                  "open the terminal's other end");
  answer_with_fds(ok, (int[]){master, other}, 2);
}

// See forwarded_call. The answer goes to the listener.
static void handle_call(struct message *request) {
  struct call call = forwarded_call(request);
  int outcome = handle_socket_call(&call);
  outcome = outcome == UNHANDLED ? handle_process_call(&call) : outcome;
  answer_call(&call, outcome == UNHANDLED ? ENOSYS : outcome);
}

// A stopped init would enforce no limit, so a SIGSTOP from a command ends the sandbox too.
static bool init_runs(int signals) {
  clear_child_signal(signals);
  bool runs = true;
  int status;
  for (pid_t pid; runs && (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    runs = pid != first;
    if (runs && !WIFSTOPPED(status)) {
      note_connector_ended();
    }
  }
  return runs;
}

int run_broker(void) {
  static const struct handler handlers[] = {
      {"start-init", 2, 2, start_init},
      {"writable", 1, 0, add_writable},
      {"reachable", 2, 0, allow_socket},
      {"terminal", 1, 0, make_terminal},
      {"call", 10, 1, handle_call},
      {"relay", 3, 0, add_relay},
      {0},
  };
  set_host_pid_namespace();
  block_all_signals();
  struct pollfd source[] = {{CHANNEL_FD, POLLIN, 0}, {open_child_signals(), POLLIN, 0}};
  while (source[1].fd >= 0 && poll(source, 2, sweep_retained_sockets() ? SWEEP_MS : -1) >= 0 &&
         (source[1].revents == 0 || init_runs(source[1].fd)) &&
         (source[0].revents == 0 || serve(handlers))) {
  }
  kill_tree();
  return 0;
}
