#include "resource_poll.h"

#include "common/clock.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/vfs.h>

typedef unsigned long long amount;

enum { MAX_MEMORY_FILES = 4096, REPORT_MS = 1000 };

struct usage {
  amount private, mapped, stored, tasks; // mapped and stored are two views of shared memory
  amount cached;                         // mapped files, which no limit counts
  ino_t seen[MAX_MEMORY_FILES];
  size_t seen_count;
  bool unreadable;
};

static int tmpfs[MAX_FDS];
static size_t tmpfs_count;
static bool own_kernel;
static int engine_reports = -1;
static uint64_t engine_bytes;
static long long engine_bytes_expire;

static amount field(const char *text, const char *name) {
  const char *found = strstr(text, name);
  return found == NULL ? 0 : strtoull(found + strlen(name), NULL, 10);
}

static bool is_new_inode(struct usage *usage, ino_t inode) {
  for (size_t i = 0; i < usage->seen_count; i++) {
    if (usage->seen[i] == inode) {
      return false;
    }
  }
  if (usage->seen_count < MAX_MEMORY_FILES) {
    usage->seen[usage->seen_count++] = inode;
  }
  return true;
}

// A memfd that is written but never mapped is in no process's resident size.
static void add_memory_files(int task, struct usage *usage) {
  SCOPED_DIR *files = open_listing(task, "fd");
  for (struct dirent *entry; files != NULL && (entry = readdir(files)) != NULL;) {
    char target[7];
    struct stat status;
    if (readlinkat(dirfd(files), entry->d_name, target, sizeof target) == sizeof target &&
        memcmp(target, "/memfd:", sizeof target) == 0 &&
        fstatat(dirfd(files), entry->d_name, &status, 0) == 0 &&
        is_new_inode(usage, status.st_ino)) {
      usage->stored += (amount)status.st_blocks * 512;
    }
  }
}

// Only the engine has PID namespaces of its own, and NSpid gives a process's id in each. When its
// report is late, its resident sizes count too.
static bool is_in_engine_report(const char *status) {
  const char *ids = monotonic_millis() < engine_bytes_expire ? strstr(status, "\nNSpid:") : NULL;
  return ids != NULL && sscanf(ids, " NSpid: %*d%*[\t]%d", &(int){0}) == 1;
}

// Returns false for a thread that has exited, and so no longer shows its process's memory.
static bool add_memory(int task, bool exact, struct usage *usage) {
  char status[8192], shares[4096];
  if (read_text(task, "status", status, sizeof status) <= 0 ||
      !strstr(status, own_kernel ? "\nThreads:" : "\nRssAnon:")) {
    return false;
  }
  usage->tasks += field(status, "\nThreads:");
  if (is_in_engine_report(status)) {
    return true;
  }
  usage->private += (field(status, "\nVmSwap:") + field(status, "\nVmPTE:")) * 1024;
  // Resident sizes count a page once for each process that shares it after a fork. Proportional
  // sizes do not, but are slow to read.
  if (exact && read_text(task, "smaps_rollup", shares, sizeof shares) > 0) {
    usage->private += field(shares, "\nPss_Anon:") * 1024;
    usage->mapped += field(shares, "\nPss_Shmem:") * 1024;
    usage->cached += field(shares, "\nPss_File:") * 1024;
  } else {
    usage->private += field(status, "\nRssAnon:") * 1024;
    usage->mapped += field(status, "\nRssShmem:") * 1024;
  }
  add_memory_files(task, usage);
  return true;
}

static void add_process(int proc, pid_t pid, bool exact, struct usage *usage) {
  char path[300];
  snprintf(path, sizeof path, "%d/task", pid);
  SCOPED_DIR *threads = open_listing(proc, path);
  if (threads == NULL) {
    // gVisor denies access to /proc/PID/task of a process that is not dumpable, such as a reaper.
    usage->unreadable |= !own_kernel && faccessat(proc, path, F_OK, 0) == 0;
    usage->tasks += own_kernel;
    return;
  }
  bool counted = false;
  for (struct dirent *entry; !counted && (entry = readdir(threads)) != NULL;) {
    if (entry->d_name[0] != '.') {
      SCOPED int task = openat(dirfd(threads), entry->d_name, O_PATH | O_CLOEXEC);
      counted = add_memory(task, exact, usage);
    }
  }
  usage->tasks += !counted; // a zombie still takes a process id
}

void count_tmpfs(struct message *request) {
  errno = EMFILE;
  int fd = tmpfs_count < MAX_FDS ? open(request->word[1], O_PATH | O_CLOEXEC) : -1;
  if (fd >= 0) {
    tmpfs[tmpfs_count++] = fd;
  }
  answer(check(fd, "open a scratch folder"));
}

void count_kernel_memory(struct message *request) {
  (void)request;
  own_kernel = true;
}

void count_engine(struct message *request) {
  close_fd(&engine_reports);
  engine_reports = take_fd(request, 0);
  fcntl(engine_reports, F_SETFL, O_NONBLOCK);
}

static void read_engine_reports(void) {
  ssize_t count = 0;
  while (engine_reports >= 0 &&
         (count = read(engine_reports, &engine_bytes, sizeof engine_bytes)) > 0) {
    engine_bytes_expire = monotonic_millis() + REPORT_MS;
  }
  if (count == 0) {
    close_fd(&engine_reports);
    engine_bytes = 0;
  }
}

amount bytes_in_tmpfs(int fd) {
  enum { PER_FILE = 1024 }; // what the kernel spends on each
  struct statfs status;
  return fstatfs(fd, &status) < 0 ? 0
                                  : (status.f_blocks - status.f_bfree) * (amount)status.f_bsize +
                                        (status.f_files - status.f_ffree) * PER_FILE;
}

amount bytes_in_segments(void) {
  struct shm_info segments;
  return shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) < 0
             ? 0
             : (segments.shm_rss + segments.shm_swp) * (amount)getpagesize();
}

static amount stored_memory(void) {
  struct sysinfo whole;
  if (own_kernel && sysinfo(&whole) == 0) {
    return (amount)(whole.totalram - whole.freeram) * whole.mem_unit;
  }
  amount total = bytes_in_segments();
  for (size_t i = 0; i < tmpfs_count; i++) {
    total += bytes_in_tmpfs(tmpfs[i]);
  }
  return total;
}

static amount measure(bool exact, amount stored, struct usage *usage) {
  *usage = (struct usage){.stored = stored};
  SCOPED_DIR *proc = open_listing(AT_FDCWD, "/proc");
  const pid_t *pids;
  ssize_t count = proc == NULL ? -1 : list_tree(&pids);
  usage->unreadable = count < 0;
  for (ssize_t i = 0; i < count; i++) {
    add_process(dirfd(proc), pids[i], exact, usage);
  }
  return usage->private + (usage->mapped > usage->stored ? usage->mapped : usage->stored);
}

amount exact_memory(amount stored) {
  static struct usage usage;
  amount total = measure(true, stored, &usage);
  return usage.unreadable ? INT64_MAX : total;
}

static amount cpu_millis(void) {
  struct tms own;
  times(&own);
  amount ticks = (amount)(own.tms_cutime + own.tms_cstime);
  const pid_t *pids;
  for (ssize_t i = list_tree(&pids); i-- > 0;) {
    struct process process;
    ticks += read_process(pids[i], &process) ? process.ticks : 0;
  }
  return ticks * 1000 / (amount)sysconf(_SC_CLK_TCK);
}

// Without a PID namespace there is no IPC namespace either, and the segments are the machine's.
static amount stored_in(char **folders) {
  amount total = in_host_pid_namespace() ? 0 : bytes_in_segments();
  for (; *folders != NULL; folders++) {
    SCOPED int fd = open(*folders, O_PATH | O_CLOEXEC);
    struct statfs status;
    // An overlay on saved files reports its upper layer, which is a tmpfs.
    bool in_memory = fstatfs(fd, &status) == 0 &&
                     (status.f_type == TMPFS_MAGIC ||
                      (status.f_type == OVERLAYFS_SUPER_MAGIC && !in_host_pid_namespace()));
    total += in_memory ? bytes_in_tmpfs(fd) : 0;
  }
  return total;
}

void report_usage(struct message *request) {
  static struct usage usage;
  amount memory =
      measure(true, own_kernel ? stored_memory() : stored_in(request->word + 2), &usage);
  struct statfs home = {0};
  statfs(request->word[1], &home);
  amount block = (amount)home.f_bsize;
  char text[128];
  snprintf(text, sizeof text, "%llu %llu %llu %llu %llu", cpu_millis(), memory, usage.cached,
           (home.f_blocks - home.f_bfree) * block, home.f_blocks * block);
  send_reply("usage", 0, text, NULL, 0);
}

const char *exceeded_limit(amount memory, amount tasks) {
  static struct usage usage;
  read_engine_reports();
  amount estimate = engine_bytes + measure(false, stored_memory(), &usage);
  if (tasks > 0 && (usage.unreadable || usage.tasks > tasks)) {
    return "pids";
  }
  if (memory > 0 && (usage.unreadable || (estimate > memory &&
                                          engine_bytes + exact_memory(stored_memory()) > memory))) {
    return "memory";
  }
  return NULL;
}
