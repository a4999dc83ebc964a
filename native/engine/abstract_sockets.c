// No Unix socket may join a command to the engine. With SCM_RIGHTS, the command could pass a folder
// of mode 777, in which the engine would write past the gate. The two share no file system, but
// abstract names belong to the network namespace, and Landlock scopes them only from Linux 6.12. So
// a Unix socket that the engine asks for in the sandbox's namespace is made in another one.

#include "abstract_sockets.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/seccomp_notify.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int listener, proc;
static struct stat shared;

// Only a thread itself can change its namespace, and this one is suspended.
static bool has_own_network(const struct call *call) {
  char path[32];
  struct stat found;
  snprintf(path, sizeof path, "%d/ns/net", call->thread);
  return fstatat(proc, path, &found, 0) == 0 && found.st_ino != shared.st_ino;
}

static int flags_of(int type) { return type & SOCK_CLOEXEC ? O_CLOEXEC : 0; }

static int make_socket(const struct call *call, int type, int protocol) {
  SCOPED int made = socket(AF_UNIX, type, protocol);
  int given = made < 0 ? -errno : return_descriptor(call, made, flags_of(type));
  return given < 0 ? -given : ANSWERED;
}

// A datagram socket can send to any name, even if it is one of a pair.
static int make_pair(const struct call *call, int type, int protocol) {
  int made[2], given[2];
  if (socketpair(AF_UNIX, type, protocol, made) < 0) {
    return errno;
  }
  int error = 0;
  for (size_t i = 0; i < 2; i++) {
    given[i] = add_descriptor(call, made[i], flags_of(type), -1);
    error = given[i] < 0 ? -given[i] : error;
    close(made[i]);
  }
  return error != 0 ? error : write_caller_bytes(call, call->argument[3], given, sizeof given);
}

static void *serve_listener(void *unused) {
  for (;;) {
    struct seccomp_notif notice = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) {
      struct call call = {"", listener, notice.id, (pid_t)notice.pid, {0}};
      memcpy(call.argument, notice.data.args, sizeof call.argument);
      int type = (int)call.argument[1], protocol = (int)call.argument[2];
      answer_call(&call, has_own_network(&call)         ? PROCEED
                         : notice.data.nr == SYS_socket ? make_socket(&call, type, protocol)
                                                        : make_pair(&call, type, protocol));
    }
  }
  return unused;
}

bool separate_abstract_sockets(int engine_listener) {
  listener = engine_listener;
  return check(proc = open("/proc", AS_FOLDER), "open /proc") &&
         check(fstatat(proc, "self/ns/net", &shared, 0), "find the network namespace") &&
         check(unshare(CLONE_NEWNET), "make a network namespace") &&
         check(start_thread(serve_listener, NULL) ? 0 : -1, "start a thread");
}
