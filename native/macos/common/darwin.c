#include "darwin.h"

#include <crt_externs.h>
#include <fcntl.h>
#include <libproc.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/clonefile.h>
#include <sys/proc.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// libSystem exports these, and the SDK has no header for them.
int pthread_fchdir_np(int folder);
int sandbox_check(pid_t pid, const char *operation, int filter, ...);
extern const int SANDBOX_CHECK_NO_REPORT;

enum { NO_FILTER = 0, GLOBAL_NAME = 2 };
enum { ALLOWED = 0, DENIED = 1 };

char *own_path(void) {
  char path[PATH_MAX];
  uint32_t size = sizeof path;
  return _NSGetExecutablePath(path, &size) == 0 ? realpath(path, NULL) : NULL;
}

char **own_arguments(void) { return *_NSGetArgv(); }

char **own_variables(void) { return *_NSGetEnviron(); }

int open_exact(int folder, const char *path, int flags, mode_t mode) {
  return openat(folder, path, flags | O_NOFOLLOW_ANY, mode);
}

int rename_exclusive(int from, const char *old, int to, const char *name) {
  return renameatx_np(from, old, to, name, RENAME_EXCL);
}

int clone_tree(const char *from, const char *to) { return clonefile(from, to, CLONE_NOFOLLOW); }

int enter_folder(int folder) { return pthread_fchdir_np(folder); }

int peer_of(int socket, pid_t *pid, uid_t *uid) {
  gid_t group;
  socklen_t size = sizeof *pid;
  return getpeereid(socket, uid, &group) < 0
             ? -1
             : getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, pid, &size);
}

pid_t *list_processes(void) {
  for (int room = 4096;; room *= 2) {
    pid_t *all = calloc((size_t)room + 1, sizeof *all);
    int count = all == NULL ? -1 : proc_listallpids(all, room * (int)sizeof *all);
    if (count > 0 && count < room) {
      int kept = 0;
      for (int i = 0; i < count; i++) {
        all[kept] = all[i];
        kept += all[i] > 0; // the kernel itself is listed as 0
      }
      all[kept] = 0;
      return all;
    }
    free(all);
    if (count <= 0) {
      return NULL;
    }
  }
}

pid_t parent_of(pid_t pid) {
  struct proc_bsdshortinfo about;
  int size = proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &about, sizeof about);
  return size == sizeof about && about.pbsi_status != SZOMB ? (pid_t)about.pbsi_ppid : -1;
}

bool is_sandboxed(pid_t pid) { return sandbox_check(pid, NULL, NO_FILTER) != 0; }

static int may_look_up(pid_t pid, const char *service) {
  return sandbox_check(pid, "mach-lookup", GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT, service);
}

// A process with no profile, or with a lax one, may look up any name, so a second must be denied.
bool bears_mark(pid_t pid, const char *mark) {
  char other[128];
  snprintf(other, sizeof other, "%s.other", mark);
  return may_look_up(pid, mark) == ALLOWED && may_look_up(pid, other) == DENIED;
}
