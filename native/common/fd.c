#include "fd.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

int open_resolved(int folder, const char *path, uint64_t flags, uint64_t resolve) {
  uint64_t how[3] = {flags | O_CLOEXEC, 0, resolve};
  return (int)syscall(NR_OPENAT2, folder, path, how, sizeof how);
}

int open_no_symlinks(const char *path) {
  return open_resolved(AT_FDCWD, path, O_PATH | O_NOFOLLOW, NO_SYMLINKS);
}

DIR *open_listing(int folder, const char *path) {
  int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *listing = fd < 0 ? NULL : fdopendir(fd);
  if (listing == NULL) {
    close_fd(&fd);
  }
  return listing;
}

struct fd_path fd_path(int fd) {
  struct fd_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
  return path;
}

ssize_t read_text(int folder, const char *path, char *text, size_t size) {
  SCOPED int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
  ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
  text[length > 0 ? length : 0] = 0;
  return length;
}

// Breaking a lease sends SIGIO, which would end the process. SIGURG is ignored by default.
bool take_lease(int fd, int type) {
  return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, type) == 0;
}

void raise_fd_limit(void) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

struct inode_id inode_id(const struct stat *status) {
  return (struct inode_id){status->st_dev, status->st_ino};
}

int compare_inodes(const void *first, const void *second) {
  const struct inode_id *a = first, *b = second;
  return a->inode != b->inode     ? (a->inode < b->inode ? -1 : 1)
         : a->device != b->device ? (a->device < b->device ? -1 : 1)
                                  : 0;
}

void make_parents(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = 0;
    mkdir(path, 0755);
  }
}
