// Stands in for darwin.c, so that the rest of Berm's C for macOS can run on Linux. A sandbox's mark
// is a resource limit that Linux no longer uses, which the stand-in for sandbox-exec sets.

#include "macos/common/darwin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char **arguments;

__attribute__((constructor)) static void keep_arguments(int count, char **given) {
  (void)count;
  arguments = given;
}

char *own_path(void) { return realpath("/proc/self/exe", NULL); }

char **own_arguments(void) { return arguments; }

char **own_variables(void) { return environ; }

int open_exact(int folder, const char *path, int flags, mode_t mode) {
  uint64_t how[] = {(uint64_t)flags, mode, 4 /* RESOLVE_NO_SYMLINKS */};
  return (int)syscall(437 /* openat2 */, folder, path, how, sizeof how);
}

int rename_exclusive(int from, const char *old, int to, const char *name) {
  return renameat2(from, old, to, name, RENAME_NOREPLACE);
}

// A plain copy. Like clonefile, it fails for a folder with anything unreadable in it.
int clone_tree(const char *from, const char *to) {
  char *words[] = {"cp", "-aT", (char *)from, (char *)to, NULL};
  pid_t copier;
  int status;
  if (posix_spawn(&copier, "/bin/cp", NULL, NULL, words, environ) != 0 ||
      waitpid(copier, &status, 0) < 0 || status != 0) {
    errno = EACCES;
    return -1;
  }
  return 0;
}

int enter_folder(int folder) {
  static _Thread_local int before;
  if (folder >= 0) {
    before = open(".", O_PATH | O_CLOEXEC);
    return unshare(CLONE_FS) < 0 ? -1 : fchdir(folder);
  }
  return fchdir(before) | close(before);
}

int peer_of(int socket, pid_t *pid, uid_t *uid) {
  struct ucred peer = {0};
  int result = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  *pid = peer.pid;
  *uid = peer.uid;
  return result;
}

pid_t *list_processes(void) {
  enum { MOST = 1 << 16 };
  DIR *proc = opendir("/proc");
  if (proc == NULL) {
    return NULL;
  }
  pid_t *all = calloc(MOST + 1, sizeof *all);
  size_t count = 0;
  for (struct dirent *entry; all != NULL && count < MOST && (entry = readdir(proc)) != NULL;) {
    all[count] = atoi(entry->d_name);
    count += all[count] > 0;
  }
  closedir(proc);
  return all;
}

pid_t parent_of(pid_t pid) {
  char text[512] = "", state;
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  text[length > 0 ? length : 0] = 0;
  const char *rest = strrchr(text, ')');
  pid_t parent;
  return rest != NULL && sscanf(rest, ") %c %d", &state, &parent) == 2 && state != 'Z' ? parent
                                                                                       : -1;
}

static rlim_t mark_of(pid_t pid) {
  struct rlimit limit;
  return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) < 0 ? 0 : limit.rlim_max;
}

bool is_sandboxed(pid_t pid) { return mark_of(pid) != mark_of(0); }

// The last fifteen digits of the mark.
bool bears_mark(pid_t pid, const char *mark) {
  return mark_of(pid) == 1 + strtoull(mark + strlen(mark) - 15, NULL, 16);
}
