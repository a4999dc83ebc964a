// Opening, reading and closing descriptors.
#pragma once

#include "kernel.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { AS_FOLDER = O_PATH | O_DIRECTORY | O_CLOEXEC };

// Closes an open descriptor and sets it to -1. A negative value, which may be minus errno, stays.
static inline void close_fd(int *fd) {
  if (*fd >= 0) {
    close(*fd);
    *fd = -1;
  }
}

// Declares a descriptor that is closed when it goes out of scope.
#define SCOPED __attribute__((cleanup(close_fd)))

static inline void close_listing(DIR **listing) {
  if (*listing != NULL) {
    closedir(*listing);
  }
}

#define SCOPED_DIR __attribute__((cleanup(close_listing))) DIR

// Zero if a system call succeeded, and otherwise its errno.
static inline int errno_of(long result) { return result < 0 ? errno : 0; }

// openat2, with O_CLOEXEC.
int open_resolved(int folder, const char *path, uint64_t flags, uint64_t resolve);

// Opens with O_PATH. Fails for a symbolic link on the way, and opens a final one itself.
int open_no_symlinks(const char *path);

// opendir, relative to a folder.
DIR *open_listing(int folder, const char *path);

// Makes the missing folders above a path, which it changes meanwhile.
void make_parents(char *path);

// /proc/self/fd/N, for the system calls that refuse an O_PATH descriptor.
struct fd_path {
  char text[32];
};
struct fd_path fd_path(int fd);

// Reads a file of /proc or /sys with one read, and returns the length or -1. The text always ends
// with NUL, and is empty after a failure.
ssize_t read_text(int folder, const char *path, char *text, size_t size);

// A lease tells whether others have a file open: F_RDLCK fails with EAGAIN while any descriptor or
// mapping can write it, and F_WRLCK while there is any other descriptor.
bool take_lease(int fd, int type);

// Raises RLIMIT_NOFILE to its hard limit.
void raise_fd_limit(void);

// A key for tsearch, as the first member of a larger structure.
struct inode_id {
  dev_t device;
  ino_t inode;
};
struct inode_id inode_id(const struct stat *status);
int compare_inodes(const void *first, const void *second);
