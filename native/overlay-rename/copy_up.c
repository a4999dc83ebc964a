#include "copy_up.h"

#include "common/fd.h"
#include "common/reparent.h"

#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

// MAX_DEPTH keeps the recursion within the stack. Each further sweep moves the entries that other
// processes have created meanwhile.
enum { MAX_DEPTH = 4096, SWEEPS = 4, LARGE_FILE = 1 << 20 };

enum direction { FORWARD, BACK };

struct entry_ref {
  int parent;
  const char *name;
};

static int depth;

static int move_entries(int from, int to, enum direction direction);

// Every move stays beneath the parent in which Landlock has let copy_up_in_place make a folder.
static int move(struct entry_ref from, struct entry_ref to) {
  int error = errno_of(renameat2(from.parent, from.name, to.parent, to.name, RENAME_NOREPLACE));
  return error == EXDEV
             ? reparent_by_rename(from.parent, from.name, to.parent, to.name, RENAME_NOREPLACE)
             : error;
}

int open_subfolder(int parent, const char *name) {
  return open_resolved(parent, name, AS_FOLDER | O_NOFOLLOW, NO_SYMLINKS | NO_XDEV);
}

static int is_entry(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

bool has_entries(int folder) {
  SCOPED_DIR *list = opendir(fd_path(folder).text);
  struct dirent *entry = NULL;
  while (list != NULL && (entry = readdir(list)) != NULL && !is_entry(entry)) {
  }
  return entry != NULL;
}

// ACLs and security labels are copied if the kernel allows it. Only a lost user.* attribute fails.
static int copy_attributes(int from, int to) {
  static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
  removexattr(fd_path(to).text, "system.posix_acl_access"); // inherited from the parent
  removexattr(fd_path(to).text, "system.posix_acl_default");
  ssize_t length = listxattr(fd_path(from).text, names, sizeof names);
  for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
    const char *name = names + at;
    ssize_t size = getxattr(fd_path(from).text, name, value, sizeof value);
    if ((size < 0 || setxattr(fd_path(to).text, name, value, (size_t)size, 0) < 0) &&
        strncmp(name, "user.", 5) == 0) {
      return errno;
    }
  }
  return length < 0 && errno != ENOTSUP ? errno : 0;
}

static void restore(int folder, const struct stat *status) {
  chmod(fd_path(folder).text, status->st_mode & 07777);
  utimensat(AT_FDCWD, fd_path(folder).text, (struct timespec[]){status->st_atim, status->st_mtim},
            0);
}

// Moves the entries of `old` into a new folder at `to`. With `in_place`, that then replaces `old`.
static int copy_up(int old, const struct stat *status, struct entry_ref from, struct entry_ref to,
                   bool in_place, enum direction direction) {
  if (mkdirat(to.parent, to.name, 0700) < 0) {
    return errno;
  }
  SCOPED int new = open_subfolder(to.parent, to.name);
  int error = errno_of(new < 0 ? -1 : chmod(fd_path(new).text, 0700)); // whatever the umask
  error = error != 0 ? error : copy_attributes(old, new);
  for (int sweep = 1; error == 0 && (error = move_entries(old, new, direction)) == 0; sweep++) {
    error = errno_of(in_place ? renameat(to.parent, to.name, from.parent, from.name)
                              : unlinkat(from.parent, from.name, AT_REMOVEDIR));
    if (error == 0) {
      restore(new, status);
      return 0;
    }
    error = error == ENOTEMPTY && sweep < SWEEPS ? 0 : error;
  }
  // The rollback needs no space: the moved entries are in the upper layer now, so it only renames.
  if (new >= 0) {
    move_entries(new, old, BACK);
  }
  unlinkat(to.parent, to.name, AT_REMOVEDIR);
  return error;
}

static int move_folder(struct entry_ref from, struct entry_ref to, bool in_place,
                       enum direction direction) {
  struct stat status;
  SCOPED int old = open_subfolder(from.parent, from.name);
  if (old < 0 || fstat(old, &status) < 0) {
    return errno == EXDEV ? EBUSY : errno;
  }
  // Renaming a folder needs no rights to what is in it, but moving its entries does.
  bool closed = (status.st_mode & S_IRWXU) != S_IRWXU;
  if (closed && chmod(fd_path(old).text, (status.st_mode & 07777) | S_IRWXU) < 0) {
    return errno;
  }
  int error = closed && !in_place ? move(from, to) : EXDEV;
  bool rebuilt = false;
  if (error == EXDEV) {
    error = ++depth > MAX_DEPTH ? ELOOP : copy_up(old, &status, from, to, in_place, direction);
    rebuilt = error == 0;
    depth--;
  }
  if (!rebuilt) {
    restore(old, &status);
  }
  return error;
}

// A rename would copy the file up as well, but under a lock that holds up every other rename
// between two folders.
static void copy_up_if_large(struct entry_ref file) {
  struct stat status;
  if (fstatat(file.parent, file.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISREG(status.st_mode) && status.st_size >= LARGE_FILE) {
    utimensat(file.parent, file.name, (struct timespec[]){status.st_atim, {0, UTIME_OMIT}},
              AT_SYMLINK_NOFOLLOW);
  }
}

// rename refuses a mount point with EBUSY, so no hidden or protected file escapes its mount.
static int move_entry(struct entry_ref from, struct entry_ref to, enum direction direction) {
  copy_up_if_large(from);
  int error = move(from, to);
  if (error == EXDEV || error == EACCES) {
    int as_folder = move_folder(from, to, false, direction);
    error = as_folder == ENOTDIR ? error : as_folder;
  }
  return error == ENOENT && faccessat(from.parent, from.name, F_OK, AT_SYMLINK_NOFOLLOW) < 0
             ? 0 // another process has removed it
             : error;
}

static bool is_cancelled(void) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM);
}

// FORWARD stops at the first failure. BACK moves every entry that it can.
static int move_entries(int from, int to, enum direction direction) {
  struct dirent **entry = NULL;
  int count = scandirat(from, ".", &entry, is_entry, alphasort);
  int error = errno_of(count);
  for (int i = 0; i < count; i++) {
    if (error == 0 && direction == FORWARD && is_cancelled()) {
      error = EINTR;
    }
    if (error == 0 || direction == BACK) {
      const char *name = entry[i]->d_name;
      int result =
          move_entry((struct entry_ref){from, name}, (struct entry_ref){to, name}, direction);
      error = error != 0 ? error : result;
    }
    free(entry[i]);
  }
  free(entry);
  return error;
}

int copy_up_in_place(int parent, const char *name) {
  char spare[NAME_MAX + 1];
  unsigned attempt = 0;
  do {
    snprintf(spare, sizeof spare, "%.200s.berm-moving-%u", name, ++attempt);
  } while (faccessat(parent, spare, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
  struct entry_ref home = {parent, name}, aside = {parent, spare};
  // Try the rename first: the kernel checks mount points, permissions and Landlock before EXDEV.
  int error = move(home, aside);
  if (error == 0) {
    return move(aside, home);
  }
  error = error == EXDEV ? move_folder(home, aside, true, FORWARD) : error;
  // The caller would take EEXIST or ENOTEMPTY to be about its own target.
  return error == EEXIST || error == ENOTEMPTY ? EBUSY : error;
}
