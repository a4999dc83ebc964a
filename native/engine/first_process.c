// No process of the engine can signal or trace this one, which is process 1 and not dumpable. When
// it returns, the kernel kills every container.

#include "first_process.h"

#include "abstract_sockets.h"
#include "common/channel.h"
#include "common/clock.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/seccomp_notify.h"
#include "init/command.h"
#include "memory_report.h"
#include "root.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { FIRST_LISTENER = 3 }; // as in sd_listen_fds(3)
enum { KEPT_LISTENER = CHANNEL_FD + 1, STOP_MS = 2000 };

static void execute_engine(char **words) {
  char own[16];
  snprintf(own, sizeof own, "%d", getpid());
  raise_fd_limit();
  char **command = take_environment(words);
  if (command != NULL && dup2(KEPT_LISTENER, FIRST_LISTENER) >= 0 &&
      setenv("LISTEN_FDS", "1", 1) == 0 && setenv("LISTEN_PID", own, 1) == 0) {
    reset_signals();
    execv(command[0], command);
  }
}

// The child applies the filter, since this process makes the sockets that the filter hands over.
// It takes its own mount namespace, so that no container can cover the /proc that is read here.
static pid_t start_engine(char **words, const struct sock_fprog *filter) {
  int ends[2];
  if (!check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair")) {
    return -1;
  }
  pid_t child = checked(fork(), "fork");
  if (child == 0) {
    int calls = unshare(CLONE_NEWNS) < 0 ? -1 : create_listener(filter);
    if (calls >= 0 && send_words_on(ends[1], "listener", sizeof "listener", &calls, 1, 0)) {
      execute_engine(words);
    }
    perror(calls < 0 ? "confine the engine" : "execute the engine");
    _exit(127);
  }
  close(ends[1]);
  struct message sent = {0};
  bool ok = child > 0 && check(receive_on(ends[0], &sent) ? 0 : -1, "confine the engine") &&
            leave_root() && separate_abstract_sockets(sent.fd[0]);
  return ok ? child : -1;
}

// As at a machine's shutdown, so that a database can finish writing its volume.
static void stop_containers(int children) {
  kill(-1, SIGTERM);
  kill(-1, SIGCONT);
  long long deadline = monotonic_millis() + STOP_MS, left;
  for (pid_t pid;
       (left = deadline - monotonic_millis()) > 0 && (pid = waitpid(-1, NULL, WNOHANG)) >= 0;) {
    poll(&(struct pollfd){children, POLLIN, 0}, 1, pid == 0 ? (int)left : 0);
    clear_child_signal(children);
  }
}

// The launcher's other descriptors lead to the host's files, as the store's lock does.
static bool keep_only_descriptors_of(struct message *request) {
  int *fd = request->fd, last = KEPT_LISTENER + (int)request->fds - 1;
  for (size_t i = 0; i < request->fds; i++) { // out of the way first, since the numbers may overlap
    fd[i] = fcntl(fd[i], F_DUPFD, last + 1);
  }
  bool ok = true;
  for (size_t i = 0; ok && i < request->fds; i++) {
    ok = (fd[i] = dup3(fd[i], KEPT_LISTENER + (int)i, O_CLOEXEC)) >= 0;
  }
  return check(ok ? syscall(NR_CLOSE_RANGE, last + 1, ~0U, 0) : -1, "close descriptors");
}

int run_first_process(struct message *request, const struct sock_fprog *filter) {
  int children = -1;
  pid_t engine = -1;
  // kill(0, ...) reaches a process group across PID namespaces, so the launcher must not share one.
  bool ok = check(setsid(), "start a session") && replace_proc() &&
            keep_only_descriptors_of(request) && block_all_signals() &&
            check(children = open_child_signals(), "watch for children") &&
            (engine = start_engine(request->word + 4, filter)) > 0 &&
            (request->fds < 2 || start_memory_reports(request->fd[1]));
  answer(ok);
  set_command(engine);
  struct pollfd source[] = {{CHANNEL_FD, POLLIN, 0}, {children, POLLIN, 0}};
  while (ok && command_runs() && poll(source, 2, -1) > 0 && source[0].revents == 0) {
    clear_child_signal(children);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      report_on_command(pid, status);
    }
  }
  stop_containers(children);
  return 0;
}
