// berm-init for macOS. Like the one for Linux it holds no policy, and its channel is descriptor 3.
//
//   berm-init monitor MARK PROGRAM ARGUMENT...   stays outside, and runs sandbox-exec
//   berm-init init                               what that runs: starts the commands
//   berm-init client                             job control for a JVM that no launcher started

#include "client/run.h"
#include "common/channel.h"
#include "init.h"
#include "monitor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "client") == 0) {
    return serve_parent();
  }
  bool inside = argc == 2 && strcmp(argv[1], "init") == 0;
  bool monitor = argc > 3 && strcmp(argv[1], "monitor") == 0;
  if ((!inside && !monitor) || fcntl(CHANNEL_FD, F_SETFD, inside ? FD_CLOEXEC : 0) < 0) {
    fputs("berm-init: this program is started by berm; run berm instead\n", stderr);
    return 125;
  }
  // With SIGTTOU blocked, a terminal can also be handed over from the background.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  return inside ? run_init() : run_monitor(argv[2], argv + 3);
}
