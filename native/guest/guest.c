#include "guest.h"

#include "common/fd.h"
#include "common/process.h"
#include "framing.h"
#include "init/init.h"
#include "mux.h"
#include "pod.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static bool map_to_own(const char *table, const char *inner, unsigned own) {
  SCOPED int file = open(table, O_WRONLY | O_CLOEXEC);
  return dprintf(file, "%s %u 1\n", inner, own) > 0;
}

// Without root, gVisor can only start a guest as user 0, who owns the user's files there.
bool enter_user_namespace(const char *user, const char *group) {
  unsigned uid = getuid(), gid = getgid();
  if (unshare(CLONE_NEWUSER) < 0) {
    return false;
  }
  SCOPED int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
  return (groups < 0 || write(groups, "deny", 4) == 4) &&
         map_to_own("/proc/self/uid_map", user, uid) &&
         map_to_own("/proc/self/gid_map", group, gid);
}

static bool start_mux(void) {
  static int outer;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || ends[0] != CHANNEL_FD) {
    return false;
  }
  outer = ends[1];
  return start_thread(run_mux, &outer);
}

static void report_if_counted(const char *file, const char *label, const char *limit) {
  char text[512];
  read_text(AT_FDCWD, file, text, sizeof text);
  const char *found = strstr(text, label);
  if (found != NULL && found[strlen(label)] != '0') {
    send_reply("limit", 0, limit, NULL, 0);
  }
}

// An engine's cgroup is gone before the supervisor could look at it.
static void report_limits(void) {
  if (access("/sys/fs/cgroup", F_OK) < 0) {
    return;
  }
  report_if_counted("/sys/fs/cgroup/memory.events", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/berm/memory.events", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/berm/pids.events", "max ", "pids");
  report_if_counted("/sys/fs/cgroup/pids.events", "max ", "pids");
  report_if_counted("/sys/fs/cgroup/pids/pids.events", "max ", "pids");
}

static int run(const char *user, const char *group, bool in_pod) {

  if (syscall(NR_CLOSE_RANGE, CHANNEL_FD, MAX_FDS - 1, 0) < 0) {
    for (int fd = CHANNEL_FD; fd < MAX_FDS; fd++) {
      close(fd);
    }
  }
  if (getpid() != 1) { // kill(-1, ...) must never run anywhere else
    fputs("berm-init: not the first process of a PID namespace\n", stderr);
    return 125;
  }
  if ((user != NULL && !enter_user_namespace(user, group)) || prctl(PR_SET_DUMPABLE, 0) < 0 ||
      !open_framing()) {
    perror("berm-init: set up the guest");
    return 125;
  }
  setsid(); // only a session's leader can take a terminal; an engine has made it one already
  for (char **variable = environ; *variable != NULL; variable++) {
    send_packet(0, VARIABLE, *variable, strlen(*variable));
  }
  if (!start_mux()) {
    perror("berm-init: start the bridge");
    return 125;
  }
  if (in_pod) {
    bind_sockets_to_loopback();
  }
  run_init(false);
  while (kill(-1, SIGKILL), wait(NULL) > 0) {
  }
  report_limits();
  close(CHANNEL_FD);
  for (;;) {
    pause(); // the mux ends the process once the supervisor has read everything
  }
}

int run_guest(const char *user, const char *group) { return run(user, group, false); }

int run_pod(const char *port) {
  if (!enter_pod(port)) {
    perror("berm-init: reach the pod's supervisor");
    return 125;
  }
  return run(NULL, NULL, true);
}
