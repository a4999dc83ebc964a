#include "process_tree.h"

#include "fd.h"
#include "process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { MAX_STEPS = 1 << 16, MAX_LISTED = 1 << 22 };

static bool shared;
static pid_t *listed;
static size_t count, room;

void set_host_pid_namespace(void) { shared = true; }

bool in_host_pid_namespace(void) { return shared; }

// Zero if there is no such process.
static pid_t parent_of(pid_t pid) {
  struct process process;
  return read_process(pid, &process) ? process.parent : 0;
}

bool descends_from(pid_t pid, pid_t ancestor) {
  pid_t at = pid;
  for (int step = 0, restarts = 0; at > 1 && step < MAX_STEPS; step++) {
    pid_t parent = parent_of(at);
    if (parent == ancestor) {
      return true;
    }
    // If an ancestor has just exited, its children have been reparented, so start again.
    at = parent == 0 && at != pid && restarts++ < 3 ? pid : parent;
  }
  return false;
}

static bool add(pid_t pid) {
  if (count == room) {
    pid_t *more = room < MAX_LISTED ? realloc(listed, (2 * room + 64) * sizeof *more) : NULL;
    if (more == NULL) {
      return false;
    }
    listed = more;
    room = 2 * room + 64;
  }
  listed[count++] = pid;
  return true;
}

static bool add_children(pid_t pid) {
  char path[320];
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  SCOPED_DIR *threads = opendir(path);
  bool ok = threads != NULL || pid != getpid();
  for (struct dirent *entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
    snprintf(path, sizeof path, "/proc/%d/task/%s/children", pid, entry->d_name);
    FILE *children = entry->d_name[0] == '.' ? NULL : fopen(path, "re");
    for (pid_t child; ok && children != NULL && fscanf(children, "%d", &child) == 1;) {
      ok = add(child);
    }
    if (children != NULL) {
      fclose(children);
    }
  }
  return ok;
}

static bool scan(bool deep) {
  SCOPED_DIR *proc = opendir("/proc");
  bool ok = proc != NULL;
  for (struct dirent *entry; ok && (entry = readdir(proc)) != NULL;) {
    pid_t pid = atoi(entry->d_name);
    if (pid > 1 &&
        (!shared || (deep ? descends_from(pid, getpid()) : parent_of(pid) == getpid()))) {
      ok = add(pid);
    }
  }
  return ok;
}

static bool list(bool deep) {
  count = 0;
  if (!shared || access("/proc/thread-self/children", R_OK) < 0) {
    return scan(deep);
  }
  bool ok = add_children(getpid());
  for (size_t i = 0; ok && deep && i < count; i++) {
    ok = add_children(listed[i]);
  }
  return ok;
}

ssize_t list_tree(const pid_t **pids) {
  bool ok = list(true);
  *pids = listed;
  return ok ? (ssize_t)count : -1;
}

void signal_tree(int signal) {
  if (!shared && getpid() == 1) {
    kill(-1, signal);
  } else if (shared && list(true)) {
    for (size_t i = 0; i < count; i++) {
      if (descends_from(listed[i], getpid())) { // the list is some milliseconds old
        kill(listed[i], signal);
      }
    }
  }
}

// Signals only children, whose ids cannot be reused before they are reaped. Their own children are
// then reparented here, and the next round kills those.
void kill_tree(void) {
  while (shared) {
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0) {
    }
    if (reaped < 0) {
      return;
    }
    list(false);
    for (size_t i = 0; i < count; i++) {
      kill_with_group(listed[i], getpgid(listed[i]));
    }
    usleep(500);
  }
}
