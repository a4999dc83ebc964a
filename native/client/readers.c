#include "readers.h"

#ifdef BERM_MACOS

int open_inner(int master) {
  (void)master;
  return -1;
}

bool has_reader(int master, int inner) {
  (void)master, (void)inner;
  return true;
}

#else

#include "common/clock.h"
#include "common/fd.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>

enum { MAX_WATCHED = 1024, MAX_EPOLL_NESTING = 2, REST_FACTOR = 20 };

#ifndef SYS_poll // ARM64 has only the newer call of each kind
enum { SYS_poll = -2, SYS_select = -3, SYS_epoll_wait = -4 };
#endif
enum { NR_EPOLL_PWAIT2 = 441 };

static struct stat terminal;

static void close_file(FILE **file) {
  if (*file != NULL) {
    fclose(*file);
  }
}

#define SCOPED_FILE __attribute__((cleanup(close_file))) FILE

struct proc_path {
  char text[80];
};

// With a negative number, the path ends after the name. /proc answers for a thread's id too.
static struct proc_path in_proc(pid_t thread, const char *name, int number) {
  struct proc_path path;
  int length = snprintf(path.text, sizeof path.text, "/proc/%d/%s", thread, name);
  if (number >= 0) {
    snprintf(path.text + length, sizeof path.text - (size_t)length, "/%d", number);
  }
  return path;
}

// Whether a descriptor is the terminal, or an epoll instance that waits for input from it.
static bool leads_to_terminal(pid_t thread, int fd, int depth) {
  struct stat file;
  if (fd < 0 || stat(in_proc(thread, "fd", fd).text, &file) < 0) {
    return false;
  }
  if (S_ISCHR(file.st_mode)) {
    return file.st_rdev == makedev(5, 0) || // /dev/tty
           (file.st_dev == terminal.st_dev && file.st_ino == terminal.st_ino);
  }
  bool may_be_epoll = (file.st_mode & S_IFMT) == 0 || S_ISREG(file.st_mode);
  SCOPED_FILE *list = may_be_epoll && depth < MAX_EPOLL_NESTING
                          ? fopen(in_proc(thread, "fdinfo", fd).text, "re")
                          : NULL;
  char line[256];
  for (int count = 0; list != NULL && count < MAX_WATCHED && fgets(line, sizeof line, list);
       count++) {
    int watched;
    unsigned events;
    if (sscanf(line, "tfd: %d events: %x", &watched, &events) == 2 && (events & EPOLLIN) &&
        leads_to_terminal(thread, watched, depth + 1)) {
      return true;
    }
  }
  return false;
}

// Returns the number of bytes read.
static size_t read_memory(pid_t thread, unsigned long address, void *to, size_t size) {
  SCOPED int memory = open(in_proc(thread, "mem", -1).text, O_RDONLY | O_CLOEXEC);
  ssize_t count = pread(memory, to, size, (off_t)address);
  return count < 0 ? 0 : (size_t)count;
}

static bool polls_terminal(pid_t thread, unsigned long address, size_t count) {
  static struct pollfd watched[MAX_WATCHED];
  size_t size = (count < MAX_WATCHED ? count : MAX_WATCHED) * sizeof *watched;
  for (size_t i = read_memory(thread, address, watched, size) / sizeof *watched; i-- > 0;) {
    if ((watched[i].events & (POLLIN | POLLRDNORM)) &&
        leads_to_terminal(thread, watched[i].fd, 0)) {
      return true;
    }
  }
  return false;
}

static bool selects_terminal(pid_t thread, unsigned long address, size_t count) {
  unsigned char watched[MAX_WATCHED / 8] = {0};
  read_memory(thread, address, watched, sizeof watched);
  for (size_t fd = 0; fd < count && fd < MAX_WATCHED; fd++) {
    if ((watched[fd / 8] >> fd % 8 & 1) && leads_to_terminal(thread, (int)fd, 0)) {
      return true;
    }
  }
  return false;
}

// `closed` is the answer for a thread that is not dumpable, or that Yama keeps Berm from examining.
static bool thread_waits(pid_t thread, bool closed) {
  char text[256] = "";
  SCOPED int file = open(in_proc(thread, "syscall", -1).text, O_RDONLY | O_CLOEXEC);
  if (file < 0 || read(file, text, sizeof text - 1) < 0) {
    return closed && (errno == EACCES || errno == EPERM);
  }
  long call;
  unsigned long first, second;
  switch (sscanf(text, "%ld %lx %lx", &call, &first, &second) == 3 ? call : -1) {
  case SYS_poll:
  case SYS_ppoll:
  case SYS_restart_syscall: // a poll with a timeout, after SIGSTOP and SIGCONT
    return polls_terminal(thread, first, second);
  case SYS_select:
  case SYS_pselect6:
    return selects_terminal(thread, second, first);
  case SYS_epoll_wait:
  case SYS_epoll_pwait:
  case NR_EPOLL_PWAIT2:
    return leads_to_terminal(thread, (int)first, 0);
  default:
    return false;
  }
}

// The files in /proc of a process that is exiting belong to root, as if it were not dumpable.
static bool has_memory(pid_t thread) {
  SCOPED_FILE *sizes = fopen(in_proc(thread, "statm", -1).text, "re");
  return sizes != NULL && fgetc(sizes) > '0';
}

static bool tree_waits(pid_t process, pid_t foreground) {
  SCOPED_DIR *threads = opendir(in_proc(process, "task", -1).text);
  if (threads == NULL) {
    return errno != ENOENT && errno != ESRCH;
  }
  for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
    pid_t thread = atoi(entry->d_name), child;
    if (thread == 0) {
      continue;
    }
    if (thread_waits(thread, getpgid(process) == foreground) && has_memory(thread)) {
      return true;
    }
    char name[40];
    snprintf(name, sizeof name, "task/%d/children", thread);
    SCOPED_FILE *children = fopen(in_proc(process, name, -1).text, "re");
    while (children != NULL && fscanf(children, "%d", &child) == 1) {
      if (tree_waits(child, foreground)) {
        return true;
      }
    }
  }
  return false;
}

int open_inner(int master) {
  return access("/proc/thread-self/children", R_OK) < 0 // no CONFIG_PROC_CHILDREN
             ? -1
             : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

bool has_reader(int master, int inner) {
  // A thread that sleeps in n_tty_read holds atomic_read_lock. With O_NONBLOCK, another read then
  // fails with EAGAIN, even one of no bytes.
  if (read(inner, &(char){0}, 0) < 0 || fstat(inner, &terminal) < 0) {
    return true;
  }
  // A build may have a thousand threads, so the search rests far longer than it has taken.
  static long long rested;
  long long start = monotonic_millis();
  if (start < rested) {
    return false;
  }
  // The session's leader is init or a reaper, and so an ancestor of all that the command starts.
  // It is not dumpable, and has the foreground while the command is in a pipeline.
  pid_t leader = tcgetsid(master), foreground = tcgetpgrp(master);
  bool found = leader > 0 && tree_waits(leader, foreground == leader ? 0 : foreground);
  rested = start + REST_FACTOR * (monotonic_millis() - start);
  return found;
}

#endif
