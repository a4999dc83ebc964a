// The file server runs in the sandbox, so its answers are untrusted. Each mount point is therefore
// opened once, through no link, and used by descriptor.

#include "root.h"

#include "common/fd.h"
#include "mount/mounts.h"

#include <linux/mount.h>
#include <sched.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>

enum { DETACH = 2 };

static const char *const DEVICES[] = {"null",    "zero", "full",    "random",
                                      "urandom", "tty",  "net/tun", NULL};
static const char *const LINKS[] = {"ptmx",   "pts/ptmx",        "fd",     "/proc/self/fd",
                                    "stdin",  "/proc/self/fd/0", "stdout", "/proc/self/fd/1",
                                    "stderr", "/proc/self/fd/2", NULL};
static const char *const NO_OPTIONS[] = {NULL};

static int store = -1, api_socket = -1, sysfs = -1, root = -1, host_proc = -1;

static int open_host(const char *path, uint64_t flags) {
  return checked(open_resolved(AT_FDCWD, path, flags, NO_SYMLINKS), "open the source");
}

// The lock stays open. After SIGKILL of the supervisor, it keeps the next engine waiting until the
// kernel has ended the last container of this one.
bool take_host_mounts(const char *store_path, const char *socket_path, uid_t uid, gid_t gid) {
  if (!check(unshare(CLONE_NEWNS), "copy the host's mounts")) {
    return false;
  }
  int lock = open_host(store_path, O_RDONLY | O_DIRECTORY);
  SCOPED int socket = open_host(socket_path, O_PATH);
  return lock >= 0 && socket >= 0 && check(flock(lock, LOCK_EX), "lock the store") &&
         check(fchown(lock, uid, gid), "give the store to the engine") &&
         (store = clone_tree(lock, "", MOUNT_ATTR_NODEV)) >= 0 &&
         (api_socket = clone_tree(socket, "", MOUNT_ATTR_RDONLY)) >= 0 &&
         (sysfs = new_file_system("sysfs", NO_OPTIONS)) >= 0;
}

int create_root(void) {
  int fuse = checked(open("/dev/fuse", O_RDWR | O_CLOEXEC), "open /dev/fuse");
  char fd[16];
  snprintf(fd, sizeof fd, "%d", fuse);
  const char *options[] = {"fd",       fd,  "rootmode",    "40000", "user_id", "0",
                           "group_id", "0", "allow_other", NULL,    NULL};
  if (fuse >= 0 && (root = new_file_system("fuse", options)) < 0) {
    close_fd(&fuse);
  }
  return fuse;
}

static bool attach_in(int folder, const char *path, int tree) {
  SCOPED int target = tree < 0 ? -1
                               : checked(open_resolved(folder, path, O_PATH, NO_SYMLINKS | IN_ROOT),
                                         "open a mount point");
  return attach_at(tree, target);
}

static bool mount_new(int folder, const char *path, const char *type, const char *const *options) {
  SCOPED int tree = new_file_system(type, options);
  return attach_in(folder, path, tree);
}

static bool make_dev(void) {
  SCOPED int host = open_host("/dev", O_PATH);
  SCOPED int dev = new_file_system("tmpfs", (const char *[]){"mode", "755", NULL});
  bool ok =
      host >= 0 && attach_in(root, "dev", dev) && check(fchdir(dev), "enter /dev") &&
      check(mkdir("net", 0755) | mkdir("pts", 0755) | mkdir("shm", 0755) | mkdir("mqueue", 0755),
            "fill /dev");
  for (const char *const *name = DEVICES; ok && *name != NULL; name++) {
    SCOPED int node = clone_tree(host, *name, MOUNT_ATTR_NOSUID);
    ok = check(mknod(*name, S_IFREG, 0), "fill /dev") && attach_in(dev, *name, node);
  }
  for (const char *const *link = LINKS; ok && *link != NULL; link += 2) {
    ok = check(symlink(link[1], link[0]), "fill /dev");
  }
  // Podman binds the first two into a container with --ipc host.
  return ok && mount_new(dev, "shm", "tmpfs", NO_OPTIONS) &&
         mount_new(dev, "mqueue", "mqueue", NO_OPTIONS) &&
         check(syscall(SYS_mount, "devpts", "pts", "devpts", MS_NOSUID, "ptmxmode=666,mode=620"),
               "mount /dev/pts");
}

bool enter_root(char *const *place) {
  umask(022);
  // Any folder would do to hold the new root until pivot_root.
  SCOPED int holder = open_host("/sys", O_PATH);
  return check(syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "detach mounts") &&
         attach_at(root, holder) && make_dev() && attach_in(root, "sys", sysfs) &&
         check(fchdir(sysfs), "enter /sys") &&
         check(syscall(SYS_mount, "cgroup2", "fs/cgroup", "cgroup2", MS_RDONLY, NULL),
               "mount cgroup2") &&
         attach_in(root, place[0], store) &&
         mount_new(root, place[1], "tmpfs", (const char *[]){"mode", "755", NULL}) &&
         attach_in(root, place[2], api_socket) &&
         attach_in(root, "proc", host_proc = clone_tree(AT_FDCWD, "/proc", 0)) &&
         check(fchdir(root), "enter the root") &&
         check(syscall(SYS_pivot_root, ".", "."), "change the root") &&
         check(syscall(SYS_umount2, ".", DETACH), "unmount the host's root");
}

bool replace_proc(void) {
  SCOPED int own = new_file_system("proc", NO_OPTIONS);
  return own >= 0 && check(fchdir(host_proc), "enter /proc") &&
         check(syscall(SYS_umount2, ".", DETACH), "unmount the host's /proc") &&
         check(chdir("/"), "enter the root") && attach_in(root, "proc", own);
}

bool leave_root(void) {
  SCOPED int own = new_file_system("tmpfs", NO_OPTIONS);
  return attach_in(AT_FDCWD, "/", own) && check(mkdirat(own, "proc", 0755), "make /proc") &&
         mount_new(own, "proc", "proc", NO_OPTIONS) && check(fchdir(own), "leave the root") &&
         check(chroot("."), "leave the root");
}
