#include "copy_tree.h"

#include "common/fd.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_REMOVAL_DEPTH = 64 };

struct entered enter_folder(int parent, const char *name) {
  struct stat status;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
    return (struct entered){-1, 0};
  }
  mode_t mode = status.st_mode & ALLPERMS;
  if (S_ISDIR(status.st_mode) && (mode & S_IRWXU) != S_IRWXU) {
    fchmodat(parent, name, mode | S_IRWXU, 0);
  }
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  return (struct entered){fd, mode};
}

void leave_folder(struct entered folder) {
  if ((folder.mode & S_IRWXU) != S_IRWXU) {
    fchmod(folder.fd, folder.mode);
  }
  close(folder.fd);
}

int enter_parent(int root, const char *path) {
  static char current[PATH_MAX];
  static size_t length;
  static struct entered stack[PATH_MAX / 2];
  static size_t depth;

  while (depth > 0 && (strncmp(path, current, length) != 0 || path[length] != '/')) {
    leave_folder(stack[--depth]);
    while (current[--length] != '/') {
    }
  }
  for (const char *slash; (slash = strchr(path + length + 1, '/')) != NULL;) {
    size_t end = (size_t)(slash - path);
    memcpy(current + length, path + length, end - length);
    current[end] = 0;
    stack[depth] = enter_folder(depth == 0 ? root : stack[depth - 1].fd, current + length + 1);
    if (stack[depth].fd < 0) {
      return -1;
    }
    depth++;
    length = end;
  }
  return depth == 0 ? root : stack[depth - 1].fd;
}

int open_despite_mode(int parent, const char *name, mode_t mode) {
  bool closed = (mode & S_IRUSR) == 0;
  if (closed) {
    fchmodat(parent, name, (mode & ALLPERMS) | S_IRUSR, 0);
  }
  int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (closed && fd >= 0) {
    fchmod(fd, mode & ALLPERMS);
  }
  return fd;
}

// A folder that lies deep is moved into the top one, so that no tree can exhaust the descriptors.
static bool remove_entry(int top, int parent, const char *name, int depth) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) {
    return true;
  }
  struct entered folder = errno == EISDIR ? enter_folder(parent, name) : (struct entered){-1, 0};
  SCOPED_DIR *listing = folder.fd < 0 ? NULL : fdopendir(folder.fd);
  struct stat status;
  if (listing == NULL || fstat(folder.fd, &status) < 0) {
    return false;
  }
  if (depth == MAX_REMOVAL_DEPTH) {
    char moved[40];
    snprintf(moved, sizeof moved, "berm-%llu", (unsigned long long)status.st_ino);
    return renameat(parent, name, top, moved) == 0;
  }
  for (bool any = true; any; rewinddir(listing)) {
    any = false;
    for (struct dirent *entry; (entry = readdir(listing)) != NULL;) {
      if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
        any = true;
        if (!remove_entry(depth == 0 ? folder.fd : top, folder.fd, entry->d_name, depth + 1)) {
          return false;
        }
      }
    }
  }
  return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool remove_tree(int parent, const char *name) { return remove_entry(-1, parent, name, 0); }
