#include "mount_points.h"

#include "common/fd.h"
#include "mounts.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DISPLACED = 1000 };

static bool displace(int folder, const char *name) {
  char aside[NAME_MAX + 1];
  int result = -1;
  errno = EEXIST;
  for (int i = 1; result < 0 && errno == EEXIST && i <= MAX_DISPLACED; i++) {
    snprintf(aside, sizeof aside, i == 1 ? "%.200s.displaced" : "%.200s.displaced-%d", name, i);
    result = renameat2(folder, name, folder, aside, RENAME_NOREPLACE);
  }
  return check(result, "rename what is in the way");
}

static bool has_target(int folder, const char *name, const char *target) {
  char text[PATH_MAX] = {0};
  return readlinkat(folder, name, text, sizeof text - 1) > 0 && strcmp(text, target) == 0;
}

static bool make_entry(int folder, const char *name, mode_t type, const char *target) {
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if ((status.st_mode & S_IFMT) == type &&
        (type != S_IFLNK || has_target(folder, name, target))) {
      return true;
    }
    if (!displace(folder, name)) {
      return false;
    }
  }
  return check(type == S_IFDIR   ? mkdirat(folder, name, 0755)
               : type == S_IFLNK ? symlinkat(target, folder, name)
                                 : mknodat(folder, name, S_IFREG | 0644, 0),
               "make the mount point");
}

static void remove_if_empty(int folder, const char *name) {
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      (!S_ISREG(status.st_mode) || status.st_size == 0)) {
    unlinkat(folder, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
  }
}

void change_mount_point(struct message *request) {
  const char *kind = request->word[2];
  mode_t type = strcmp(kind, "folder") == 0 ? S_IFDIR
                : strcmp(kind, "file") == 0 ? S_IFREG
                : strcmp(kind, "link") == 0 ? S_IFLNK
                                            : 0;
  SCOPED int clone = clone_writable(request->fd[0]);
  SCOPED int folder = clone < 0 ? -1 : checked(openat(clone, ".", AS_FOLDER), "open the mount");
  char *name = request->word[1];
  for (char *slash; folder >= 0 && (slash = strchr(name, '/')) != NULL; name = slash + 1) {
    SCOPED int above = folder;
    *slash = 0;
    folder = type == 0 || make_entry(above, name, S_IFDIR, "")
                 ? checked(openat(above, name, AS_FOLDER | O_NOFOLLOW), "open a folder on the way")
                 : -1;
  }
  if (type == 0 && folder >= 0) {
    remove_if_empty(folder, name);
  }
  answer(type == 0 || (folder >= 0 && make_entry(folder, name, type, request->word[3])));
}
