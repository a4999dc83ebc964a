#include "rename_check.h"

#include "common/fd.h"
#include "copy_up.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

// Opens the folder that holds a path's last component, and points `name` at that.
static int open_parent(int base, char *path, const char **name) {
  for (size_t end = strlen(path); end > 0 && path[end - 1] == '/';) {
    path[--end] = 0;
  }
  char *slash = strrchr(path, '/');
  *name = slash == NULL ? path : slash + 1;
  if (**name == 0 || strcmp(*name, ".") == 0 || strcmp(*name, "..") == 0) {
    return -1;
  }
  if (slash != NULL) {
    *slash = 0;
  }
  const char *folder = slash == NULL ? "." : slash == path ? "/" : path;
  // The links in /proc/self would lead to this process's descriptors, not to the caller's.
  return open_resolved(base, folder, AS_FOLDER, NO_MAGIC_LINKS);
}

static struct statx inspect(int fd) {
  struct statx status = {0};
  statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_NLINK | STATX_MNT_ID, &status);
  return status;
}

// Replaces a folder with its parent, or with -1 at the top of the mount.
static void climb(int *folder) {
  SCOPED int below = *folder;
  *folder = open_subfolder(below, "..");
  if (*folder >= 0 && inspect(*folder).stx_ino == inspect(below).stx_ino) {
    close_fd(folder);
  }
}

static bool is_within(int folder, int ancestor) {
  uint64_t wanted = inspect(ancestor).stx_ino;
  SCOPED int step = dup(folder);
  while (step >= 0 && inspect(step).stx_ino != wanted) {
    climb(&step);
  }
  return step >= 0;
}

// A folder's lock is the byte at its inode number.
static void lock(int locks, int folder, short type) {
  struct flock range = {
      .l_type = type, .l_start = (off_t)(inspect(folder).stx_ino & (INT64_MAX >> 1)), .l_len = 1};
  fcntl(locks, F_SETLKW, &range);
}

// Waits for other copy-ups of the same folder, an ancestor or a descendant. Locks are taken only
// upwards, so there is no deadlock.
static void lock_subtree(int locks, int folder) {
  lock(locks, folder, F_WRLCK);
  SCOPED int step = dup(folder);
  for (climb(&step); step >= 0; climb(&step)) {
    lock(locks, step, F_RDLCK);
  }
}

// overlayfs gives a merged folder a link count of 1, and a no-op chown turns a lower folder into a
// merged one. So a higher count means upper only. On btrfs every folder has a count of 1.
static bool is_surely_movable(int folder) {
  return fchownat(folder, "", (uid_t)-1, (gid_t)-1, AT_EMPTY_PATH) == 0 &&
         inspect(folder).stx_nlink > 1;
}

static bool is_writable(int folder, const char *name) {
  return faccessat(folder, name, W_OK, 0) == 0;
}

static bool may_move(int parent, const char *name, int destination) {
  SCOPED int folder = open_subfolder(parent, name);
  return folder >= 0 && !is_within(destination, folder) &&
         (inspect(parent).stx_ino == inspect(destination).stx_ino || is_writable(parent, name));
}

static int prepare(int parent, const char *name, int locks) {
  SCOPED int folder = open_subfolder(parent, name);
  if (folder < 0) {
    return 0;
  }
  lock_subtree(locks, folder);
  SCOPED int current = open_subfolder(parent, name);
  int error = current < 0 || is_surely_movable(current) ? 0 : copy_up_in_place(parent, name);
  fcntl(locks, F_SETLK, &(struct flock){.l_type = F_UNLCK});
  return error;
}

static bool is_valid_target(int parent, const char *name, unsigned flags) {
  if (faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0) {
    return errno == ENOENT && (flags == 0 || flags == RENAME_NOREPLACE);
  }
  SCOPED int folder = open_subfolder(parent, name);
  return flags == RENAME_EXCHANGE || (flags == 0 && folder >= 0);
}

static bool is_occupied(int parent, const char *name) {
  SCOPED int folder = open_subfolder(parent, name);
  return folder >= 0 && has_entries(folder);
}

// Setting the access time to what it is changes nothing else, whereas chown would drop a set-id
// bit.
static int copy_up_file(int base, const char *path) {
  struct stat status;
  bool failed = fstatat(base, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                utimensat(base, path, (struct timespec[]){status.st_atim, {0, UTIME_OMIT}},
                          AT_SYMLINK_NOFOLLOW) < 0;
  return failed && errno == ENOSPC ? ENOSPC : 0;
}

// These checks enforce nothing. They spare the copy-up for a rename that the kernel will refuse.
int prepare_rename(struct rename_call call, int locks) {
  if (call.flags == ONE_FILE) {
    return copy_up_file(call.old_base, call.old_path);
  }
  const char *old_name, *new_name;
  SCOPED int from = open_parent(call.old_base, call.old_path, &old_name);
  SCOPED int to = open_parent(call.new_base, call.new_path, &new_name);
  struct statfs system;
  if (from < 0 || to < 0 || fstatfs(from, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC ||
      inspect(from).stx_mnt_id != inspect(to).stx_mnt_id || !is_writable(from, ".") ||
      !is_writable(to, ".") || !is_valid_target(to, new_name, call.flags) ||
      (inspect(from).stx_ino == inspect(to).stx_ino && strcmp(old_name, new_name) == 0)) {
    return 0;
  }
  bool exchange = call.flags == RENAME_EXCHANGE;
  int error = 0;
  if (may_move(from, old_name, to)) {
    // overlayfs reports every other error before EXDEV, but ENOTEMPTY only after it.
    error = !exchange && is_occupied(to, new_name) ? ENOTEMPTY : prepare(from, old_name, locks);
  }
  return error == 0 && exchange && may_move(to, new_name, from) ? prepare(to, new_name, locks)
                                                                : error;
}
