#include "children.h"

#include "macos/common/posix.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int watch_children(void) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  int watch = watch_signals(&children);
  if (watch < 0) {
    perror("berm-init: watch for children");
    _exit(125);
  }
  return watch;
}

pid_t next_child(int watch, int *status) {
  while (next_signal(watch) != 0) {
  }
  return waitpid(-1, status, WNOHANG | WUNTRACED);
}
