// berm-init does what a JVM cannot: it joins namespaces, restricts itself and forks. It holds no
// policy; the supervisor sends every path, rule and limit over descriptor 3.
//
//   berm-init inside   the sandbox's first process: applies the rules and starts the command
//   berm-init keeper   stays outside: builds the sandbox's mounts and makes sockets in it
//   berm-init guard    the parent of a first process that has no namespaces
//   berm-init try-gate says "yes" if a write gate could work under this process's seccomp filters

#include "broker/broker.h"
#include "common/channel.h"
#include "common/fd.h"
#include "common/seccomp_notify.h"
#include "init.h"
#include "intercept.h"
#include "mount/mount_helper.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  const char *role = argc == 2 ? argv[1] : "";
  if (strcmp(role, "try-gate") == 0) {
    return puts(can_listen() && can_read_memory() ? "yes" : "no") < 0;
  }
  bool inside = strcmp(role, "init") == 0, guard = strcmp(role, "broker") == 0;
  if ((!inside && !guard && strcmp(role, "mount-helper") != 0) ||
      fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0) {
    fputs("berm-init: this program is started by berm; run berm instead\n", stderr);
    return 125;
  }
  // Whatever else the user's shell left open must not cross.
  if (syscall(NR_CLOSE_RANGE, CHANNEL_FD + 1, ~0U, 0) < 0) {
    perror("berm-init: close inherited descriptors");
    return 125;
  }
  return inside ? run_init(true, NULL) : guard ? run_broker() : run_mount_helper();
}
