// Every process of a live sandbox descends from a reaper. So a child of init that is neither a
// reaper nor a copy-up worker is an orphan whose reaper has died, and init kills it. That ends one
// command's tree without a cgroup, even if the command has killed its reaper.

#include "reaper_table.h"

#include "command.h"
#include "common/fd.h"
#include "common/process.h"
#include "confine.h"
#include "journal/steps.h"
#include "overlay-rename/copy_up_workers.h"
#include "reaper.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static struct reaper {
  pid_t pid; // zero once it is reaped
  pid_t session;
  int channel; // -1 once the supervisor has let go
  bool killed;
} reaper[MAX_REAPERS];
static size_t reapers;
static bool sweeping;

// In such a run, a reaper starts only the container engine's file server, and the command is init's
// child.
static bool is_single_run(void) { return command_pid() != 0; }

void start_reaper(struct message *request) {
  if (!is_single_run()) {
    expect_reapers();
  }
  pid_t child = is_confined() && reapers < MAX_REAPERS ? fork() : -1;
  if (child == 0) {
    _exit(run_reaper(request->fd[0]));
  }
  if (child > 0) {
    reaper[reapers++] = (struct reaper){child, child, take_fd(request, 0), false};
  }
}

size_t poll_reapers(struct pollfd *source) {
  for (size_t i = 0; i < reapers; i++) {
    source[i] = (struct pollfd){reaper[i].channel, reaper[i].killed ? 0 : POLLRDHUP, 0};
  }
  return reapers;
}

void handle_reaper_events(const struct pollfd *source) {
  for (size_t i = 0; i < reapers; i++) {
    if (source[i].revents & POLLHUP) {
      close_fd(&reaper[i].channel);
    } else if (source[i].revents != 0) {
      reaper[i].killed = true;
      if (reaper[i].pid > 0) {
        kill(reaper[i].pid, SIGKILL);
      }
    }
  }
}

static struct reaper *find(pid_t pid) {
  for (size_t i = 0; i < reapers; i++) {
    if (reaper[i].pid == pid) {
      return &reaper[i];
    }
  }
  return NULL;
}

bool is_reaper(pid_t pid) { return find(pid) != NULL; }

static void forget(struct reaper *gone) {
  close_fd(&gone->channel);
  *gone = reaper[--reapers];
}

void note_reaper_status(pid_t pid, int status) {
  struct reaper *found = find(pid);
  if (found != NULL && WIFSTOPPED(status)) {
    kill(pid, SIGCONT);
  } else if (found != NULL && status == 0) {
    forget(found);
  } else if (found != NULL) {
    found->pid = 0;
    sweeping = true;
  }
}

// Without subreapers, or in a single run, other orphans are reparented to init too, and only the
// session tells whose one is.
static bool has_lost_its_reaper(pid_t session) {
  bool lost = has_subreapers() && !is_single_run();
  for (size_t i = 0; i < reapers; i++) {
    lost |= reaper[i].pid == 0 && reaper[i].session == session;
  }
  return lost;
}

static bool kill_if_orphan(pid_t pid) {
  struct process process;
  if (!read_process(pid, &process) || process.parent != getpid() || find(pid) != NULL ||
      is_copy_up_worker(pid) || !has_lost_its_reaper(process.session)) {
    return false;
  }
  kill_with_group(pid, process.group); // a group never spans two reapers' sessions
  return true;
}

// A killed orphan is reaped, which calls this again, and its children are orphans by then.
void kill_orphans(void) {
  SCOPED_DIR *proc = sweeping ? opendir("/proc") : NULL;
  if (proc == NULL) {
    return;
  }
  sweeping = false;
  for (struct dirent *entry; (entry = readdir(proc)) != NULL;) {
    sweeping |= atoi(entry->d_name) > 1 && kill_if_orphan(atoi(entry->d_name));
  }
  for (struct reaper *gone; !sweeping && (gone = find(0)) != NULL;) {
    forget(gone);
  }
}
