// berm-guest is process 1 of a container, of gVisor or of a virtual machine. It is init, with a
// multiplexer in place of the supervisor's channel, since only its standard streams reach the host.
//
//   berm-guest guest [USER GROUP]   Rootless gVisor can start a guest only as user 0, who owns the
//                                   user's files there. Given ids, it takes them in a user
//                                   namespace.
//   berm-guest system WORD...       under systemd-nspawn or LXC; see system_container.h
//   berm-guest pod PORT             in a Kubernetes pod, whose supervisor listens on localhost
//   berm-guest activate SOCKET COMMAND...   as a command in a virtual machine; see activation.h
//   berm-guest copy FOLDER DIRECTION RUN    on a remote machine, outside the sandbox; see copy.h
//   berm-guest relay                on a remote machine; see relay.h
//   berm-guest machine WORD...      as a child of that; see machine.h
//   berm-guest try-namespaces, berm-guest in-place WORD...   the same; see in_place.h
//
// Under the name "berm" it is berm-request, so that a remote machine needs only one program.

#include "activation.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "containers.h"
#include "copy.h"
#include "framing.h"
#include "in_place.h"
#include "init/init.h"
#include "machine.h"
#include "mux.h"
#include "pod.h"
#include "relay.h"
#include "request/request.h"
#include "requests.h"
#include "system_container.h"
#include "user_namespace.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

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

// The engine removes its cgroup before the supervisor could read the events.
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

static void close_inherited(void) {
  if (syscall(NR_CLOSE_RANGE, CHANNEL_FD, MAX_FDS - 1, 0) < 0) {
    for (int fd = CHANNEL_FD; fd < MAX_FDS; fd++) {
      close(fd);
    }
  }
}

static int run(const char *user, const char *group, bool in_pod) {
  if (getpid() != 1 && !in_host_pid_namespace()) { // nothing else would end the tree
    fputs("berm-guest: not the first process of a PID namespace\n", stderr);
    return 125;
  }
  if ((user != NULL && !enter_user_namespace(user, group)) || prctl(PR_SET_DUMPABLE, 0) < 0 ||
      !open_framing()) {
    perror("berm-guest: set up the guest");
    return 125;
  }
  setsid(); // only a session's leader can take a terminal; an engine has made it one already
  for (char **variable = environ; *variable != NULL; variable++) {
    send_packet(0, VARIABLE, *variable, strlen(*variable));
  }
  if (!start_mux()) {
    perror("berm-guest: start the multiplexer");
    return 125;
  }
  if (in_pod) {
    bind_sockets_to_loopback();
  }
  run_init(false, GUEST_HANDLERS);
  stop_containers();
  if (in_host_pid_namespace()) {
    kill_tree();
  } else {
    while (signal_tree(SIGKILL), wait(NULL) > 0) {
    }
  }
  report_limits();
  close(CHANNEL_FD);
  for (;;) {
    pause(); // the mux ends the process once the supervisor has read everything
  }
}

int main(int argc, char **argv) {
  if (argc > 0 && strcmp(basename(argv[0]), "berm") == 0) {
    return run_request(argc, argv);
  }
  if (argc == 2 && strcmp(argv[1], "relay") == 0) {
    run_relay(main);
    perror("berm-guest: start a process");
    return 125;
  }
  if (argc == 5 && strcmp(argv[1], "copy") == 0) {
    return serve_copy(argv[2], argv[3], argv[4]);
  }
  close_inherited();
  if (argc > 5 && strcmp(argv[1], "machine") == 0) {
    return enter_machine(argv + 2) ? run(NULL, NULL, false) : 125;
  }
  if (argc == 2 && strcmp(argv[1], "try-namespaces") == 0) {
    return !try_namespaces();
  }
  if (argc == 5 && strcmp(argv[1], "in-place") == 0) {
    return enter_in_place(argv + 2) ? run(NULL, NULL, false) : 125;
  }
  if ((argc == 2 || argc == 4) && strcmp(argv[1], "guest") == 0) {
    return run(argv[2], argv[argc - 1], false);
  }
  if (argc > 5 && strcmp(argv[1], "system") == 0 && getpid() == 1) {
    if (!enter_system_container(argv + 2)) {
      perror("berm-guest: give up root in the container");
      return 125;
    }
    return run(NULL, NULL, false);
  }
  if (argc > 3 && strcmp(argv[1], "activate") == 0) {
    activate_on_connection(argv[2], argv + 3);
    perror("berm-guest: serve the container engine's socket");
    return 125;
  }
  if (argc != 3 || strcmp(argv[1], "pod") != 0) {
    fputs("berm-guest: this program is started by berm; run berm instead\n", stderr);
    return 125;
  }
  if (!enter_pod(argv[2])) {
    perror("berm-guest: reach the pod's supervisor");
    return 125;
  }
  return run(NULL, NULL, true);
}
