#include "process.h"

#include "fd.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>

enum { STACK_SIZE = 512 << 10 };

ssize_t read_proc_file(pid_t pid, const char *name, char *text, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return read_text(AT_FDCWD, path, text, size);
}

// A process chooses its name, which may contain a parenthesis. So the fields follow the last one.
bool read_process(pid_t pid, struct process *process) {
  char text[512];
  read_proc_file(pid, "stat", text, sizeof text);
  const char *opening = strchr(text, '('), *closing = strrchr(text, ')');
  if (opening == NULL || closing == NULL) {
    return false;
  }
  process->pid = pid;
  snprintf(process->name, sizeof process->name, "%.*s", (int)(closing - opening - 1), opening + 1);
  unsigned long long ticks[4] = {0};
  int fields = sscanf(
      closing, ") %c %d %d %d %*s %*s %*s %*s %*s %*s %*s %llu %llu %llu %llu %*s %*s %*s %*s %llu",
      &process->state, &process->parent, &process->group, &process->session, &ticks[0], &ticks[1],
      &ticks[2], &ticks[3], &process->start);
  process->ticks = ticks[0] + ticks[1] + ticks[2] + ticks[3];
  return fields == 9;
}

void kill_with_group(pid_t pid, pid_t group) {
  if (group > 1 && group != getpgrp()) {
    kill(-group, SIGKILL);
  }
  kill(pid, SIGKILL);
}

bool block_all_signals(void) {
  sigset_t all;
  sigfillset(&all);
  return sigprocmask(SIG_SETMASK, &all, NULL) == 0;
}

// If SIGCHLD were still ignored, as a parent may leave it, waitpid would report no status.
int open_child_signals(void) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  signal(SIGCHLD, SIG_DFL);
  return signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
}

void clear_child_signal(int signals) {
  struct signalfd_siginfo ignored;
  (void)!read(signals, &ignored, sizeof ignored);
}

bool join_cgroups(const struct message *request, size_t first_fd) {
  for (size_t i = first_fd; i < request->fds; i++) {
    if (write(request->fd[i], "0", 1) < 0) {
      return false;
    }
  }
  return true;
}

bool start_thread(void *(*work)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, &attributes, work, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  errno = error;
  return error == 0;
}
