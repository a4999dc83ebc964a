#include "requests.h"

#include "common/fd.h"
#include "common/seccomp_notify.h"
#include "gate/gate.h"
#include "init/confine.h"
#include "init/intercept.h"
#include "init/resource_poll.h"
#include "machine.h"
#include "pod.h"

#include <linux/mount.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

static int gate_socket = -1;

// try (read|write|no-read|no-write PATH)...: fails with the index of the first that does not hold
static void try_paths(struct message *request) {
  for (size_t i = 1; i + 1 < request->words; i += 2) {
    bool works = access(request->word[i + 1], strstr(request->word[i], "read") ? R_OK : W_OK) == 0;
    if (works == (strncmp(request->word[i], "no-", 3) == 0)) {
      send_reply("error", (long)i, "", NULL, 0);
      return;
    }
  }
  answer(true);
}

// Connecting a UDP socket looks up the route and sends nothing. 192.0.2.1 is reserved for examples.
static void try_route(struct message *request) {
  (void)request;
  struct sockaddr_in far = {AF_INET, htons(9), {htonl(0xc0000201)}, {0}};
  SCOPED int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  bool routed = connect(fd, (struct sockaddr *)&far, sizeof far) == 0;
  send_reply(routed ? "error" : "ok", 0, "", NULL, 0);
}

// show PATH; answers with its first line
static void show_file(struct message *request) {
  char text[128];
  read_text(AT_FDCWD, request->word[1], text, sizeof text);
  text[strcspn(text, "\n")] = 0;
  send_reply("ok", 0, text, NULL, 0);
}

static void show_landlock(struct message *request) {
  (void)request;
  long abi = syscall(NR_LANDLOCK_CREATE_RULESET, NULL, 0, 1);
  send_reply("ok", abi < 0 ? 0 : abi, "", NULL, 0);
}

// Whether GNU ls can work.
static void try_stat(struct message *request) {
  (void)request;
  struct stat status;
  answer(check(fstatat(AT_FDCWD, "/", &status, AT_NO_AUTOMOUNT), "inspect a file"));
}

// A child stands in for a command, since Yama or an AppArmor profile may forbid reading another's
// memory.
static bool try_child(void) {
  static char sample;
  pid_t child = fork();
  if (child == 0) {
    _exit(prctl(PR_SET_DUMPABLE, 1) == 0 && can_listen() ? kill(getpid(), SIGSTOP) : errno);
  }
  int status;
  if (!check(child, "fork") || !check(waitpid(child, &status, WUNTRACED), "wait for a child")) {
    return false;
  }
  if (!WIFSTOPPED(status)) {
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    return check(-1, "make a seccomp listener");
  }
  errno = read_thread_bytes(child, (uintptr_t)&sample, &sample, 1);
  bool ok = check(errno == 0 ? 0 : -1, "read a command's memory");
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  return ok;
}

static bool try_openat2(void) {
  SCOPED int root = open_resolved(AT_FDCWD, "/", O_PATH, 0);
  return check(root, "call openat2");
}

// A runtime with its own kernel shows the socket file, but connecting to it fails.
static bool reach_supervisor(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  gate_socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return check(gate_socket, "make a socket") &&
         check(connect(gate_socket, (struct sockaddr *)&address, sizeof address),
               "reach Berm's socket");
}

// try-gate SOCKET: tries what the gate needs of the kernel, and connects to the supervisor
static void try_gate(struct message *request) {
  answer(try_child() && try_openat2() && reach_supervisor(request->word[1]));
}

// gate RIGHTS own|forwarded: on that connection, since a guest's channel carries no descriptors
static void start_guest_gate(struct message *request) {
  request->fd[0] = gate_socket;
  request->fds = 1;
  gate_socket = -1;
  start_gate(request);
}

// put PATH TEXT, in a virtual machine
static void put_file(struct message *request) {
  make_parents(request->word[1]);
  SCOPED int file = open(request->word[1], O_WRONLY | O_CLOEXEC);
  answer(check(file, "open a setting") &&
         check(write(file, request->word[2], strlen(request->word[2])), "change a setting"));
}

// bind SOURCE TARGET, in a virtual machine
// Each lookup of a 9p path costs several round trips to the host, so the source is opened once.
static void bind_mount(struct message *request) {
  char *target = request->word[2];
  make_parents(target);
  struct stat source;
  SCOPED int tree =
      (int)syscall(NR_OPEN_TREE, AT_FDCWD, request->word[1], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
  bool ok = check(tree, "find the source") && check(fstat(tree, &source), "inspect the source");
  (void)(ok && S_ISDIR(source.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0));
  answer(ok && check(syscall(NR_MOVE_MOUNT, tree, "", AT_FDCWD, target,
                             MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS),
                     "bind it"));
}

// skip-confinement landlock|everything; no answer
static void skip_confinement(struct message *request) {
  if (strcmp(request->word[1], "everything") == 0) {
    skip_all_confinement();
  } else {
    skip_landlock();
  }
}

const struct handler GUEST_HANDLERS[] = {
    {"skip-confinement", 2, 0, skip_confinement},
    {"try", 1, 0, try_paths},
    {"no-route", 1, 0, try_route},
    {"probe", 3, 0, start_probe},
    {"no-reach", 1, 0, finish_probe},
    {"isolation", 1, 0, show_isolation},
    {"show", 2, 0, show_file},
    {"landlock-abi", 1, 0, show_landlock},
    {"bind", 3, 0, bind_mount},
    {"put", 3, 0, put_file},
    {"steps", 1, 0, mount_steps},
    {"end-mounts", 1, 0, end_machine_mounts},
    {"refusal", 2, 0, append_refusal},
    {"try-gate", 2, 0, try_gate},
    {"gate", 3, 0, start_guest_gate},
    {"try-stat", 1, 0, try_stat},
    {"count-kernel-memory", 1, 0, count_kernel_memory},
    {0},
};
