#include "machine.h"

#include "common/fd.h"
#include "mount/mounts.h"
#include "user_namespace.h"

#include <fnmatch.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { LOCK, USER, GROUP, HOSTNAME, SYSTEM };
enum { READ_ONLY = MS_RDONLY | MS_NOSUID | MS_NODEV }; // the MOUNT_ATTR_ flags have these values

static int refusals = -1;

static bool report(bool ok, const char *step, const char *object) {
  if (!ok) {
    fprintf(stderr, "cannot %s%s: %s\n", step, object, strerror(errno));
  }
  return ok;
}

static bool enter_namespaces(char **words) {
  return enter_user_namespace(words[USER], words[GROUP]) &&
         unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) == 0 &&
         enter_network_namespace() && sethostname(words[HOSTNAME], strlen(words[HOSTNAME])) == 0;
}

// The new root is the current folder, so a path there is the machine's without its first slash.
static bool show(char *path) {
  struct stat status;
  char target[PATH_MAX] = "", *inside = path + 1;
  if (lstat(path, &status) < 0) {
    return true;
  }
  make_parents(inside);
  if (S_ISLNK(status.st_mode)) {
    return report(readlink(path, target, sizeof target - 1) > 0 && symlink(target, inside) == 0,
                  "copy the link ", path);
  }
  (void)(S_ISDIR(status.st_mode) ? mkdir(inside, 0755) : mknod(inside, S_IFREG | 0644, 0));
  SCOPED int point = open_resolved(AT_FDCWD, inside, O_PATH, NO_SYMLINKS);
  SCOPED int tree = point < 0 ? -1 : clone_tree(AT_FDCWD, path, READ_ONLY);
  return report(attach_at(tree, point), "mount ", path);
}

static bool show_matches(char *pattern) {
  if (strchr(pattern, '*') == NULL) {
    return show(pattern);
  }
  char *name = strrchr(pattern, '/');
  *name++ = 0;
  SCOPED_DIR *folder = opendir(pattern);
  bool ok = true;
  for (struct dirent *entry; ok && folder != NULL && (entry = readdir(folder)) != NULL;) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", pattern, entry->d_name);
    ok = fnmatch(name, entry->d_name, 0) != 0 || show(path);
  }
  return ok;
}

static bool make_devices(void) {
  static const char *const NODES[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};
  static const char *const LINKS[][2] = {{"/proc/self/fd", "dev/fd"},
                                         {"/proc/self/fd/0", "dev/stdin"},
                                         {"/proc/self/fd/1", "dev/stdout"},
                                         {"/proc/self/fd/2", "dev/stderr"},
                                         {"pts/ptmx", "dev/ptmx"}};
  bool ok = mkdir("dev", 0755) == 0 && mkdir("dev/pts", 0755) == 0 &&
            mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
                  "newinstance,ptmxmode=0666,mode=620") == 0;
  // Read-only, since root owns the nodes and needs no capability for chmod(2).
  for (size_t i = 0; ok && i < sizeof NODES / sizeof *NODES; i++) {
    ok = mknod(NODES[i] + 1, S_IFREG | 0644, 0) == 0;
    SCOPED int point = open(NODES[i] + 1, O_PATH | O_CLOEXEC);
    SCOPED int tree = clone_tree(AT_FDCWD, NODES[i], MS_RDONLY | MS_NOSUID);
    ok = ok && attach_at(tree, point);
  }
  for (size_t i = 0; ok && i < sizeof LINKS / sizeof *LINKS; i++) {
    ok = symlink(LINKS[i][0], LINKS[i][1]) == 0;
  }
  return ok;
}

// The kernel mounts a new /proc only while the machine's own is still in the namespace.
static bool make_root(char **system) {
  SCOPED int here = open(".", AS_FOLDER);
  SCOPED int root = new_file_system("tmpfs", (const char *[]){"mode", "755", NULL});
  bool ok = report(attach_at(root, here) && fchdir(root) == 0, "mount ", "a tmpfs") &&
            report(make_devices(), "mount ", "/dev") &&
            report(mkdir("proc", 0755) == 0 &&
                       mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0,
                   "mount ", "/proc");
  for (; ok && *system != NULL; system++) {
    ok = show_matches(*system);
  }
  return ok && report(mkdir(".berm", 0755) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
                          umount2(".", MNT_DETACH) == 0,
                      "change the root", "");
}

static int open_mount_namespace(void) { return open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC); }

static bool make_view(char **system) {
  umask(0);
  // This takes CHANNEL_FD, so that none of the descriptors that stay open does.
  SCOPED int machine = open_mount_namespace();
  int sandbox = unshare(CLONE_NEWNS) == 0 ? open_mount_namespace() : -1;
  return report(machine >= 0 && sandbox >= 0, "make a mount namespace", "") && make_root(system) &&
         report(setns(machine, CLONE_NEWNS) == 0 && begin_mounts(sandbox), "begin the mounts", "");
}

bool enter_machine(char **words) {
  SCOPED int lock = open(words[LOCK], O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (!report(lock >= 0 && flock(lock, LOCK_SH) == 0, "lock ", words[LOCK]) ||
      !report(enter_namespaces(words), "make the namespaces", "")) {
    return false;
  }
  pid_t first = fork();
  if (first > 0) {
    int status = 0;
    waitpid(first, &status, 0); // returns only when the PID namespace is empty
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  close_fd(&lock);
  return report(first == 0, "fork", "") && make_view(words + SYSTEM);
}

// setns(2) fails with EINVAL while the multiplexer's thread shares this one's root and folder.
void mount_steps(struct message *request) {
  if (check(unshare(CLONE_FS), "leave the multiplexer's root")) {
    run_steps(request);
  } else {
    answer(false);
  }
}

void end_machine_mounts(struct message *request) {
  (void)request;
  refusals = open_own("refusals", O_APPEND, 0);
  answer(end_mounts());
  umask(022);
}

void set_refusal_file(int fd) { refusals = fd; }

void append_refusal(struct message *request) { dprintf(refusals, "%s", request->word[1]); }
