#include "supervisor.h"

#include "client/job.h"
#include "client/run.h"
#include "client/system.h"
#include "common/keyboard_signals.h"
#include "fail.h"
#include "jvm.h"
#include "prefork.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#ifndef BERM_MACOS
#include <sys/prctl.h>
#endif

// Nothing may outlive a SIGKILL of berm. On macOS, the JVM exits when its channel closes.
static void die_with(pid_t parent) {
#ifndef BERM_MACOS
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  if (getppid() != parent) {
    _exit(125);
  }
}

// A core file would put the user's variables into the project.
static void forbid_core_dumps(void) {
#ifndef BERM_MACOS
  prctl(PR_SET_DUMPABLE, 0); // a core_pattern that is a pipe ignores the limit
#endif
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

// Zero is a child whose execv has failed.
static void require_started(pid_t child, char **command) {
  if (child <= 0) {
    fail("cannot start %s: %s; close some programs, or install Berm again", command[0],
         strerror(errno));
  }
}

int run_supervised(char **words) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0) {
    fail("cannot make a socket: %s; close some files", strerror(errno));
  }
  // Any number but a free one might be the user's, as in --policy /dev/fd/3.
  char property[32];
  snprintf(property, sizeof property, "-Dberm.client=%d", ends[1]);
  char **command = prepare_jvm(words, property);
  pid_t launcher = getpid(), jvm = fork();
  if (jvm == 0) {
    die_with(launcher);
    char *namespaces = prefork_namespaces(words);
    if (namespaces != NULL) {
      add_property(command, namespaces);
    }
    close(ends[0]); // only now, since ChildProcess.java relies on the JVM holding descriptor 3
    exec_jvm(command);
  }
  require_started(jvm, command);
  forbid_core_dumps();
  signal(SIGCHLD, SIG_DFL); // if it is ignored, waitpid gives no status
  close(ends[1]);
  dup2(ends[0], CHANNEL_FD);
  close_from(CHANNEL_FD + 1);
  serve_child(jvm);
  int status;
  if (waitpid(jvm, &status, 0) < 0) {
    fail("cannot wait for its JVM: %s; see what the run did with: berm log", strerror(errno));
  }
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise_default(WTERMSIG(status), false);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_detached(char **words, char *property) {
  int output[2];
  pid_t child = make_pipe(output) < 0 ? -1 : fork();
  if (child == 0) {
    dup2(output[1], STDOUT_FILENO);
    // Whoever waits for the end of a pipe that the shell left open would wait for the sandbox.
    close_from(3);
    restore_keyboard_signals();
    char **command = prepare_jvm(words, property); // here, since the parent may start another JVM
    exec_jvm(command);
    require_started(0, command);
  }
  require_started(child, (char *[]){"its JVM"});
  signal(SIGCHLD, SIG_DFL); // if it is ignored, waitpid gives no status
  close(output[1]);
  char text[4096];
  for (ssize_t count; (count = read(output[0], text, sizeof text)) > 0;) {
    size_t length = strnlen(text, (size_t)count);
    (void)!write(STDOUT_FILENO, text, length);
    if (length < (size_t)count) {
      return 0;
    }
  }
  close(output[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
