#include "gate_probe.h"

#include "common/fd.h"
#include "common/seccomp_notify.h"
#include "gate/gate.h"
#include "init/intercept.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

static int judge = -1;

// A child stands in for a command, since Yama or the engine's filter may forbid reading another's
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
  struct iovec byte = {&sample, 1};
  bool ok = check(process_vm_readv(child, &byte, 1, &byte, 1, 0), "read a command's memory");
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  return ok;
}

static bool try_openat2(void) {
  SCOPED int root = open_resolved(AT_FDCWD, "/", O_PATH, 0);
  return check(root, "call openat2");
}

// A runtime with its own kernel shows the socket file, but connecting to it fails.
static bool reach_judge(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  judge = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return check(judge, "make a socket") &&
         check(connect(judge, (struct sockaddr *)&address, sizeof address), "reach Berm's socket");
}

void try_gate(struct message *request) {
  answer(try_child() && try_openat2() && reach_judge(request->word[1]));
}

void start_guest_gate(struct message *request) {
  request->fd[0] = judge;
  request->fds = 1;
  judge = -1;
  start_gate(request);
}
