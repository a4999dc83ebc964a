#include "containers.h"

#include "common/fd.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ID_LENGTH = 64, PAUSE_MICROSECONDS = 20000, MAX_PAUSES = 100 };

// Each container has a cgroup that is named by its id. Returns whether any has a process.
static bool signal_containers(int signal) {
  SCOPED_DIR *engine = open_listing(AT_FDCWD, "/sys/fs/cgroup/berm/engine");
  bool any = false;
  for (struct dirent *entry; engine != NULL && (entry = readdir(engine)) != NULL;) {
    char path[sizeof entry->d_name + sizeof "/cgroup.procs"], pids[4096] = "";
    snprintf(path, sizeof path, "%s/cgroup.procs", entry->d_name);
    if (strlen(entry->d_name) == ID_LENGTH) {
      read_text(dirfd(engine), path, pids, sizeof pids);
    }
    for (char *line = pids, *end; (end = strchr(line, '\n')) != NULL; line = end + 1) {
      any |= atoi(line) > 1 && kill(atoi(line), signal) == 0;
    }
  }
  return any;
}

void stop_containers(void) {
  for (int pauses = 0; pauses < MAX_PAUSES && signal_containers(pauses == 0 ? SIGTERM : 0);
       pauses++) {
    usleep(PAUSE_MICROSECONDS);
  }
}
