// berm-init does what a JVM cannot: it joins namespaces, restricts itself and forks. It holds no
// policy; the supervisor sends every path, rule and limit over descriptor 3. Its roles:
//
//   init           process 1 of the sandbox: applies the rules and starts the command
//   mount-helper   stays outside: builds the sandbox's mounts and makes sockets in it
//   engine         starts the container engine beside the command
//   with-ids       runs bubblewrap with a user namespace that has the subordinate ids too
//   as-owner       runs a program that may read and remove the files of those ids
//   broker         init's parent, where there are no namespaces
//   client         job control for a JVM that no launcher started
//   try-gate       prints "yes" if a write gate could work under this process's seccomp filters

#include "broker/broker.h"
#include "client/run.h"
#include "common/channel.h"
#include "common/fd.h"
#include "common/seccomp_notify.h"
#include "engine/launch.h"
#include "engine/subordinate_ids.h"
#include "init.h"
#include "intercept.h"
#include "mount/mount_helper.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc > 2 + ID_ARGUMENTS && strcmp(argv[1], "with-ids") == 0) {
    return run_with_ids(argv + 2);
  }
  if (argc > 2 + ID_ARGUMENTS && strcmp(argv[1], "as-owner") == 0) {
    return run_as_owner(argv + 2);
  }
  const char *role = argc == 2 ? argv[1] : "";
  if (strcmp(role, "client") == 0) {
    return serve_parent();
  }
  if (strcmp(role, "try-gate") == 0) {
    return puts(can_listen() && can_read_memory() ? "yes" : "no") < 0;
  }
  bool init = strcmp(role, "init") == 0, broker = strcmp(role, "broker") == 0;
  bool engine = strcmp(role, "engine") == 0;
  if ((!init && !broker && !engine && strcmp(role, "mount-helper") != 0) ||
      fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0) {
    fputs("berm-init: this program is started by berm; run berm instead\n", stderr);
    return 125;
  }
  // No other descriptor that the user's shell left open may reach the sandbox.
  if (syscall(NR_CLOSE_RANGE, CHANNEL_FD + 1, ~0U, 0) < 0) {
    perror("berm-init: close inherited descriptors");
    return 125;
  }
  return init     ? run_init(true, NULL)
         : broker ? run_broker()
         : engine ? run_engine_launcher()
                  : run_mount_helper();
}
