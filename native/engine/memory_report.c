// Without a cgroup, the sandbox's init polls the use of memory. It may not read the descriptors,
// mappings or mounts of other ids, so the engine's first process measures those for it.

#include "memory_report.h"

#include "common/channel.h"
#include "common/clock.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "init/resource_poll.h"

#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

enum { LEAST_PAUSE_MS = 40, MOST_PAUSE_MS = 400 };

static int reports;
static void *seen; // the namespaces and file systems that this round has counted

static bool is_new(struct inode_id id) {
  struct inode_id *key = tfind(&id, &seen, compare_inodes) == NULL ? malloc(sizeof id) : NULL;
  if (key != NULL) {
    *key = id;
    tsearch(key, &seen, compare_inodes);
  }
  return key != NULL;
}

static bool is_new_namespace(int process, const char *name) {
  struct stat status;
  return fstatat(process, name, &status, 0) == 0 && is_new(inode_id(&status));
}

// mountinfo writes a space, a tab, a newline or a backslash as three octal digits.
static void unescape(char *path) {
  for (char *from = path; (*path = *from++) != 0; path++) {
    if (*path == '\\' && sscanf(from, "%3hho", (unsigned char *)path) == 1) {
      from += 3;
    }
  }
}

static uint64_t bytes_in_mounts(int process) {
  SCOPED int root = openat(process, "root", AS_FOLDER);
  FILE *table = fdopen(openat(process, "mountinfo", O_RDONLY | O_CLOEXEC), "r");
  if (table == NULL) {
    return 0;
  }
  uint64_t total = 0;
  for (char line[8192], path[sizeof line]; fgets(line, sizeof line, table) != NULL;) {
    unsigned major, minor;
    if (strstr(line, " - tmpfs ") &&
        sscanf(line, "%*d %*d %u:%u %*s %s", &major, &minor, path) == 3) {
      unescape(path);
      SCOPED int top = open_resolved(root, path, O_PATH, IN_ROOT | NO_SYMLINKS);
      struct stat status;
      if (fstat(top, &status) == 0 && status.st_dev == makedev(major, minor) &&
          is_new((struct inode_id){status.st_dev, 0})) {
        total += bytes_in_tmpfs(top);
      }
    }
  }
  fclose(table);
  return total;
}

static uint64_t bytes_in_segments_of(int process) {
  SCOPED int namespace = openat(process, "ns/ipc", O_RDONLY | O_CLOEXEC);
  return setns(namespace, CLONE_NEWIPC) == 0 ? bytes_in_segments() : 0;
}

static uint64_t stored_bytes(void) {
  uint64_t total = 0;
  const pid_t *pids;
  for (ssize_t i = list_tree(&pids); i-- > 0;) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pids[i]);
    SCOPED int process = open(path, AS_FOLDER);
    total += is_new_namespace(process, "ns/mnt") ? bytes_in_mounts(process) : 0;
    total += is_new_namespace(process, "ns/ipc") ? bytes_in_segments_of(process) : 0;
  }
  tdestroy(seen, free);
  seen = NULL;
  return total;
}

// The pause grows with the time that a round takes, so that measuring costs a fifth of a CPU.
static void *report(void *unused) {
  for (;;) {
    long long start = monotonic_millis();
    uint64_t bytes = exact_memory(stored_bytes());
    if (write(reports, &bytes, sizeof bytes) < 0) {
      return unused;
    }
    long long pause = LEAST_PAUSE_MS + 4 * (monotonic_millis() - start);
    usleep(1000 * (useconds_t)(pause < MOST_PAUSE_MS ? pause : MOST_PAUSE_MS));
  }
}

bool start_memory_reports(int pipe) {
  reports = pipe;
  return check(start_thread(report, NULL) ? 0 : -1, "start a thread");
}
