// Every process of a live sandbox descends from a warden, which adopts its orphans. So a child of
// the first process that is neither a warden nor a mover has lost its warden: it is a stray, and
// is killed. That ends one tree with no cgroup, also when its command has killed the warden.

#include "reaper_table.h"

#include "common/kernel.h"
#include "confine.h"
#include "journal/steps.h"
#include "overlay-rename/copy_up_workers.h"
#include "reaper.h"

#include <dirent.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static struct warden {
  pid_t pid; // zero once it is reaped
  pid_t session;
  int channel; // -1 once the supervisor has let go
  bool killed;
} warden[MAX_WARDENS];
static size_t wardens;
static bool sweeping;

void start_warden(struct message *request) {
  expect_wardens();

  pid_t child = is_confined() && wardens < MAX_WARDENS ? fork() : -1;
  if (child == 0) {
    _exit(run_warden(request->fd[0]));
  }
  if (child > 0) {
    warden[wardens++] = (struct warden){child, child, take_fd(request, 0), false};
  }
}

size_t watch_wardens(struct pollfd *source) {
  for (size_t i = 0; i < wardens; i++) {
    source[i] = (struct pollfd){warden[i].channel, warden[i].killed ? 0 : POLLRDHUP, 0};
  }
  return wardens;
}

void heed_wardens(const struct pollfd *source) {
  for (size_t i = 0; i < wardens; i++) {
    if (source[i].revents & POLLHUP) {
      drop_fd(&warden[i].channel);
      warden[i].channel = -1;
    } else if (source[i].revents != 0) {
      warden[i].killed = true;
      if (warden[i].pid > 0) {
        kill(warden[i].pid, SIGKILL);
      }
    }
  }
}

static struct warden *find(pid_t pid) {
  for (size_t i = 0; i < wardens; i++) {
    if (warden[i].pid == pid) {
      return &warden[i];
    }
  }
  return NULL;
}

static void forget(struct warden *gone) {
  drop_fd(&gone->channel);
  *gone = warden[--wardens];
}

void note_warden(pid_t pid, int status) {
  struct warden *found = find(pid);
  if (found != NULL && WIFSTOPPED(status)) {
    kill(pid, SIGCONT);
  } else if (found != NULL && status == 0) {
    forget(found);
  } else if (found != NULL) {
    found->pid = 0;
    sweeping = true;
  }
}

// Where wardens cannot adopt, every orphan falls here, and only its session tells whose it is.
static bool has_lost_its_warden(pid_t session) {
  bool lost = can_adopt();
  for (size_t i = 0; i < wardens; i++) {
    lost |= warden[i].pid == 0 && warden[i].session == session;
  }
  return lost;
}

static bool kill_if_stray(int proc, const char *name) {
  char path[300], text[512];
  snprintf(path, sizeof path, "%s/stat", name);
  SCOPED int file = openat(proc, path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
  text[length > 0 ? length : 0] = 0;
  const char *after_name = strrchr(text, ')');
  pid_t pid = atoi(name), parent, group, session;
  if (after_name == NULL || sscanf(after_name, ") %*c %d %d %d", &parent, &group, &session) != 3 ||
      parent != getpid() || find(pid) != NULL || is_mover(pid) || !has_lost_its_warden(session)) {
    return false;
  }
  // No fork outruns a signal to a group, and a group never spans two wardens' sessions.
  if (group > 1 && group != getpgrp()) {
    kill(-group, SIGKILL);
  }
  kill(pid, SIGKILL);
  return true;
}

// A stray that is found will be reaped, which leads here again, with its children as strays.
void sweep_strays(void) {
  DIR *proc = sweeping ? opendir("/proc") : NULL;
  if (proc == NULL) {
    return;
  }
  sweeping = false;
  for (struct dirent *entry; (entry = readdir(proc)) != NULL;) {
    sweeping |= atoi(entry->d_name) > 1 && kill_if_stray(dirfd(proc), entry->d_name);
  }
  closedir(proc);
  for (struct warden *gone; !sweeping && (gone = find(0)) != NULL;) {
    forget(gone);
  }
}
