#include "init.h"

#include "command.h"
#include "common/clock.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "confine.h"
#include "freezer.h"
#include "gate/file_server.h"
#include "gate/gate.h"
#include "intercept.h"
#include "overlay-rename/copy_up_workers.h"
#include "reaper_table.h"
#include "resource_poll.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { WATCH_MS = 40, GRACE_MS = 2000, ENGINE_MS = 2500, ROLLBACK_MS = 30000, HOUR_MS = 3600000 };
enum { PAUSE_MICROSECONDS = 5000, MAX_PAUSES = 400, FROZEN_WATCH_MS = 200 };

static long long deadline, next_watch;
static long long ended_at; // zero until the command has ended
static unsigned long long memory_limit, task_limit;
static bool timed_out, held;

enum { CHANNEL, CHILDREN, ENGINE, FIRST_REAPER };

static struct pollfd source[FIRST_REAPER + MAX_REAPERS] = {
    [CHANNEL] = {CHANNEL_FD, POLLIN, 0}, [CHILDREN] = {-1, POLLIN, 0}, [ENGINE] = {-1, 0, 0}};

// engine [the supervisor's end of a container engine's channel]; no answer
// The end of its output asks the engine to stop, and POLLHUP tells that it has.
static void follow_engine(struct message *request) {
  close_fd(&source[ENGINE].fd);
  source[ENGINE] = (struct pollfd){take_fd(request, 0), 0, 0};
}

// watch MILLISECONDS BYTES TASKS, with zero for no limit; no answer
static void watch(struct message *request) {
  long long timeout = (long long)number(request->word[1]);
  deadline = timeout > 0 ? monotonic_millis() + timeout : 0;
  memory_limit = number(request->word[2]);
  task_limit = number(request->word[3]);
  next_watch = memory_limit > 0 || task_limit > 0 ? monotonic_millis() + WATCH_MS : 0;
}

// timeout MILLISECONDS: from now, in place of what "watch" gave; no answer
static void set_timeout(struct message *request) {
  long long timeout = (long long)number(request->word[1]);
  deadline = timed_out ? deadline : timeout > 0 ? monotonic_millis() + timeout : 0;
}

// hold: until "thaw", a frozen sandbox has no timeout and is not polled for its limits; no answer
static void hold(struct message *request) {
  (void)request;
  deadline = timed_out ? deadline : 0;
  held = true;
}

static void end_hold(struct message *request) {
  held = false;
  thaw(request);
}

// finish: ends a live sandbox as the end of its command ends a run; no answer
static void finish(struct message *request) {
  (void)request;
  cancel_copy_ups();
  if (source[ENGINE].fd >= 0) {
    shutdown(source[ENGINE].fd, SHUT_WR);
  }
  ended_at = monotonic_millis();
}

static void reap(int signals) {
  clear_child_signal(signals);
  int status;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    note_tracee_status(pid, status);
    note_copy_up_status(pid, status);
    note_reaper_status(pid, status);
    if (report_on_command(pid, status)) {
      finish(NULL);
    }
  }
  kill_orphans();
}

// Exiting during a copy-up would leave its folder's entries split between two folders. Containers
// that are stopping still need the file server and the gate.
static bool has_work(void) {
  long long since = monotonic_millis() - ended_at;
  return ended_at == 0 || (has_copy_ups() && since < ROLLBACK_MS) ||
         (source[ENGINE].fd >= 0 && since < ENGINE_MS);
}

// Returns false when the tree has to end.
static bool within_limits(void) {
  if (deadline > 0 && monotonic_millis() >= deadline) {
    if (timed_out) {
      return false;
    }
    timed_out = true;
    send_reply("limit", 0, "timeout", NULL, 0);
    signal_tree(SIGTERM);
    signal_tree(SIGCONT);
    deadline = monotonic_millis() + GRACE_MS;
  }
  if (held) {
    keep_frozen();
  } else if (next_watch > 0 && monotonic_millis() >= next_watch) {
    const char *limit = exceeded_limit(memory_limit, task_limit);
    if (limit != NULL) {
      send_reply("limit", 0, limit, NULL, 0);
      return false;
    }
    next_watch = monotonic_millis() + WATCH_MS;
  }
  return true;
}

// An idle live sandbox cannot exceed a limit, so it is not polled. A server may have hundreds.
static bool is_empty(void) {
  return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0;
}

static int time_to_wait(void) {
  if (ended_at > 0) {
    return WATCH_MS;
  }
  if (held && may_wake()) {
    return FROZEN_WATCH_MS;
  }
  long long until = next_watch > 0 && !held && !is_empty() ? next_watch : deadline;
  long long left = until > 0 ? until - monotonic_millis() : HOUR_MS;
  return (int)(left < 0 ? 0 : left > HOUR_MS ? HOUR_MS : left);
}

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

// Git removes its lock files on SIGTERM, and cannot on SIGKILL. A lock that is left would stop the
// user's next git command. Removing one is a gated call, so the gate must still answer.
static void terminate_git(void) {
  for (int pauses = 0; pauses < MAX_PAUSES && signal_gits(); pauses++) {
    usleep(PAUSE_MICROSECONDS);
  }
}

static bool hand_out_namespaces(void) {
  SCOPED int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
  SCOPED int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
  SCOPED int pids = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
  // Not dumpable: the command cannot trace this process or reach its descriptors through /proc.
  if (mounts < 0 || network < 0 || pids < 0 || prctl(PR_SET_DUMPABLE, 0) < 0) {
    return false;
  }
  send_reply("ok", 0, "", (int[]){mounts, network, pids}, 3);
  return true;
}

int run_init(bool for_mount_helper, const struct handler *guest_handlers) {
  static const struct handler handlers[] = {
      {"terminal", 1, 0, open_terminal},
      {"landlock", 3, 0, create_landlock_ruleset},
      {"allow", 2, 0, allow_path},
      {"allow-stream", 2, 1, allow_stream},
      {"processes", 2, 0, limit_processes},
      {"cpus", 2, 0, limit_cpus},
      {"count-tmpfs", 2, 0, count_tmpfs},
      {"count-engine", 1, 1, count_engine},
      {"usage", 2, 0, report_usage},
      {"watch", 4, 0, watch},
      {"confine", 2, 0, confine},
      {"gate", 3, 1, start_gate},
      {"file-server", 2, 0, expect_file_server},
      {"intercept", 2, 0, prepare_interception},
      {"start", 5, 3, start_command},
      {"copy-up", 4, 3, start_copy_up},
      {"signal", 3, 0, signal_command},
      {"resume", 2, 0, resume_command},
      {"reaper", 1, 1, start_reaper},
      {"engine", 1, 1, follow_engine},
      {"timeout", 2, 0, set_timeout},
      {"freeze", 3, 0, freeze},
      {"hold", 1, 0, hold},
      {"thaw", 1, 0, end_hold},
      {"finish", 1, 0, finish},
      {0},
  };
  if (getpid() != 1 && !in_host_pid_namespace()) { // nothing else would end the tree
    fputs("berm-init: not the first process of a PID namespace\n", stderr);
    return 125;
  }
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  sigaddset(&blocked, SIGTTOU); // lets this process hand the terminal over from the background
  int signals = open_child_signals();
  if (signals < 0 || sigprocmask(SIG_BLOCK, &blocked, NULL) < 0 ||
      (for_mount_helper && !hand_out_namespaces())) {
    perror("berm-init: set up the first process");
    return 125;
  }
  if (!for_mount_helper) {
    answer(true);
  }
  source[CHILDREN].fd = signals;
  while (poll(source, FIRST_REAPER + poll_reapers(source + FIRST_REAPER), time_to_wait()) >= 0) {
    handle_reaper_events(source + FIRST_REAPER);
    if (source[ENGINE].revents != 0) {
      close_fd(&source[ENGINE].fd);
    }
    if (source[CHANNEL].revents != 0 && !serve_with(guest_handlers, handlers)) {
      break;
    }
    if (source[CHILDREN].revents != 0) {
      reap(signals);
    }
    if (!has_work() || !within_limits()) {
      break;
    }
  }
  if (ended_at > 0 && !is_empty() && !is_frozen()) {
    terminate_git();
  }
  stop_gate();
  return 0;
}
