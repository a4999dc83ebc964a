// Each thread is held in a ptrace stop. No signal but SIGKILL ends that, its parent is not told of
// it, and a job that was stopped before is still stopped after PTRACE_DETACH.
//
// A process that is not dumpable, or has a tracer, cannot be traced and gets SIGSTOP. It can have
// a timer send it SIGCONT, so its CPU clock is watched, and it is killed if it goes on running.

#include "freezer.h"

#include "common/clock.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "overlay-rename/copy_up_workers.h"
#include "reaper_table.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

enum { GIVE_UP_MS = 10000, SLEEPER_MS = 1000, PASS_MICROSECONDS = 200, MAX_UNTRACED = 4096 };
enum { MAX_STOLEN_NANOS = 250000000 };

static struct untraced {
  pid_t pid;
  unsigned long long start;
  long long first_nanos, last_nanos;
  bool signalled;
} untraced[MAX_UNTRACED];
static size_t untraced_count;
static bool frozen, has_traced;

// What one pass over the threads has found.
struct pass {
  bool may_signal;
  bool running;  // some thread has yet to stop
  bool sleeping; // some thread is in uninterruptible sleep, and stops once it wakes
  unsigned long long id_sum;
};

typedef void visitor(pid_t pid, pid_t thread, struct pass *pass);

static long trace(int request, pid_t thread, long data) {
  return syscall(SYS_ptrace, request, thread, 0L, data);
}

static long long cpu_nanos(pid_t pid) {
  clockid_t clock;
  struct timespec used;
  return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0
             ? used.tv_sec * 1000000000LL + used.tv_nsec
             : 0;
}

// Without a PID namespace, the id may be another program's by now.
static bool still_exists(const struct untraced *entry) {
  struct process process;
  return read_process(entry->pid, &process) && process.start == entry->start;
}

static struct untraced *find_or_add(pid_t pid) {
  struct process process;
  if (!read_process(pid, &process)) {
    return NULL;
  }
  for (size_t i = 0; i < untraced_count; i++) {
    if (untraced[i].pid == pid && untraced[i].start == process.start) {
      return &untraced[i];
    }
  }
  if (untraced_count == MAX_UNTRACED) {
    return NULL;
  }
  long long used = cpu_nanos(pid);
  untraced[untraced_count] = (struct untraced){pid, process.start, used, used, false};
  return &untraced[untraced_count++];
}

// The CPU time that untraced processes have used since they were found.
static long long stolen_nanos(void) {
  long long total = 0;
  for (size_t i = 0; i < untraced_count; i++) {
    long long used = cpu_nanos(untraced[i].pid);
    if (used > untraced[i].last_nanos && still_exists(&untraced[i])) {
      untraced[i].last_nanos = used;
    }
    total += untraced[i].last_nanos - untraced[i].first_nanos;
  }
  return total;
}

static void signal_untraced(int signal) {
  for (size_t i = 0; i < untraced_count; i++) {
    if (untraced[i].signalled && still_exists(&untraced[i])) {
      kill(untraced[i].pid, signal);
    }
  }
}

// PTRACE_INTERRUPT succeeds only for a thread that this process has seized.
static bool seize(pid_t thread) {
  return trace(PTRACE_INTERRUPT, thread, 0) == 0 ||
         (trace(PTRACE_SEIZE, thread, 0) == 0 && trace(PTRACE_INTERRUPT, thread, 0) == 0);
}

static void stop_thread(pid_t pid, pid_t thread, struct pass *pass) {
  struct process task;
  pass->id_sum += (unsigned long long)thread;
  bool traced = seize(thread);
  if (!read_process(thread, &task)) {
    pass->running = true; // it may have forked before it exited
    return;
  }
  bool stopped = strchr("tTZX", task.state) != NULL;
  pass->sleeping |= task.state == 'D';
  pass->running |= !stopped && task.state != 'D';
  if (traced || task.state == 'Z' || task.state == 'X') {
    return;
  }
  struct untraced *entry = find_or_add(pid);
  pass->running |= entry == NULL;
  // Each thread gets its own, since under a debugger a SIGSTOP stops only the thread that takes it.
  if (entry != NULL && !stopped && pass->may_signal) {
    entry->signalled = true;
    syscall(SYS_tgkill, pid, thread, SIGSTOP);
  }
}

// A thread that was about to take a signal has stopped for that, and must still get it.
static void release_thread(pid_t pid, pid_t thread, struct pass *pass) {
  (void)pid, (void)pass;
  siginfo_t info = {0};
  bool has_signal =
      trace(PTRACE_GETSIGINFO, thread, (long)&info) == 0 && info.si_code >> 8 != PTRACE_EVENT_STOP;
  trace(PTRACE_DETACH, thread, has_signal ? info.si_signo : 0);
}

// The newest come first, which catches a process that keeps forking and exiting.
static void visit_threads(visitor *visit, struct pass *pass) {
  const pid_t *pids;
  ssize_t count = list_tree(&pids);
  pass->running |= count < 0;
  for (ssize_t i = count; i-- > 0;) {
    if (is_reaper(pids[i]) || is_copy_up_worker(pids[i])) {
      continue;
    }
    visit(pids[i], pids[i], pass);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pids[i]);
    SCOPED_DIR *threads = opendir(path);
    for (struct dirent *entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
      pid_t thread = atoi(entry->d_name);
      if (thread > 0 && thread != pids[i]) {
        visit(pids[i], thread, pass);
      }
    }
  }
}

// PTRACE_SEIZE waits for an execve, which waits until its traced sibling threads are reaped.
// __WCLONE leaves this process's own children for the main loop.
static void reap_tracees(int signal) {
  (void)signal;
  int error = errno;
  while (waitpid(-1, NULL, WNOHANG | (int)__WCLONE) > 0) {
  }
  errno = error;
}

// Two equal passes show that no thread was born between a listing and its parent's stop. SIGSTOP
// waits for the second pass, so that a shell is held before it could see its job stop. The parent
// of a vfork sleeps until its frozen child goes on, so sleepers are awaited only for a while.
static bool make_passes(void) {
  long long began = monotonic_millis();
  struct pass last = {.running = true};
  for (int count = 0; monotonic_millis() - began < GIVE_UP_MS; count++) {
    struct pass pass = {.may_signal = count > 0};
    visit_threads(stop_thread, &pass);
    pass.running |= pass.sleeping && (count < 2 || monotonic_millis() - began < SLEEPER_MS);
    if (!pass.running && !last.running && pass.id_sum == last.id_sum) {
      return true;
    }
    if (stolen_nanos() > MAX_STOLEN_NANOS) {
      signal_untraced(SIGKILL);
    }
    if (pass.running && count > 0) {
      usleep(PASS_MICROSECONDS * (unsigned)(count < 50 ? count : 50));
    }
    last = pass;
  }
  return false;
}

static bool stop_all(void) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  has_traced = true;
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_tracees, .sa_flags = SA_RESTART}, NULL);
  sigprocmask(SIG_UNBLOCK, &children, NULL);
  bool stopped = make_passes();
  sigprocmask(SIG_BLOCK, &children, NULL);
  signal(SIGCHLD, SIG_DFL);
  kill(getpid(), SIGCHLD); // the handler may have taken one that the main loop needs
  return stopped;
}

// During a copy-up, a folder's entries are split between two folders.
static bool await_copy_ups(void) {
  long long began = monotonic_millis();
  while (has_running_copy_up() && monotonic_millis() - began < GIVE_UP_MS) {
    usleep(10 * PASS_MICROSECONDS);
  }
  return !has_running_copy_up();
}

void freeze(struct message *request) {
  frozen = true;
  bool ok = await_copy_ups() && (strcmp(request->word[2], "cgroup") == 0 || stop_all());
  send_reply("frozen", ok ? 0 : ETIMEDOUT, request->word[1], NULL, 0);
}

// Children go on before their parents, whose waitpid then reports no stop.
void thaw(struct message *request) {
  (void)request;
  signal_untraced(SIGCONT);
  untraced_count = 0;
  frozen = false;
  if (has_traced) {
    visit_threads(release_thread, &(struct pass){0});
  }
}

bool is_frozen(void) { return frozen; }

bool may_wake(void) { return untraced_count > 0; }

void keep_frozen(void) {
  static long long seen;
  long long stolen = stolen_nanos();
  if (stolen != seen && !stop_all()) {
    signal_tree(SIGKILL);
  }
  seen = stolen;
}

// PTRACE_DETACH needs a stopped thread, so one that slept through the thaw is released here.
void note_tracee_status(pid_t pid, int status) {
  if (has_traced && !frozen && WIFSTOPPED(status)) {
    release_thread(pid, pid, NULL);
  }
}
