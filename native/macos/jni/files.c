#include "adapters.h"
#include "macos/common/darwin.h"

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(DT_REG == 8 && DT_DIR == 4 && DT_LNK == 10 && DT_SOCK == 12 && S_IFREG == 8 << 12,
               "Stat.java knows file types by these numbers");

enum { OPENAT2 = 437, NO_SYMLINKS = 4, PATH_ONLY = 0x200000 };

static int at(int folder) { return folder == -100 ? AT_FDCWD : folder; }

// Of the numbered calls, only openat2 has a counterpart.
static long adapt_syscall(long number, int folder, const char *path, const uint64_t *how) {
  static const struct {
    uint64_t linuxs;
    int own;
  } FLAGS[] = {{1, O_WRONLY},
               {2, O_RDWR},
               {0x40, O_CREAT},
               {0x80, O_EXCL},
               {0x100, O_NOCTTY},
               {0x200, O_TRUNC},
               {0x400, O_APPEND},
               {LINUX_NONBLOCK, O_NONBLOCK},
               {LINUX_CLOEXEC, O_CLOEXEC},
               {PATH_ONLY, O_NONBLOCK | O_NOCTTY}};
  if (number != OPENAT2) {
    return fail_with(ENOSYS);
  }
  uint64_t left = how[0];
  int flags = 0;
  for (size_t i = 0; i < sizeof FLAGS / sizeof *FLAGS; i++) {
    flags |= left & FLAGS[i].linuxs ? FLAGS[i].own : 0;
    left &= ~FLAGS[i].linuxs;
  }
  if (left != 0 || how[2] != NO_SYMLINKS) {
    return fail_with(EINVAL);
  }
  int fd = open_exact(at(folder), path, flags, (mode_t)how[1]);
  if (fd < 0 && errno == EPERM) {
    errno = EACCES; // a folder that the privacy settings close, which Java treats as any closed one
  }
  return fd < 0 && errno == EACCES && how[0] & PATH_ONLY
             ? open_exact(at(folder), path, O_SEARCH | O_CLOEXEC, 0)
             : fd;
}

// Held changes mark a deletion with a device, which on macOS only root can make. A pipe with no
// permissions stands for it.
static bool is_whiteout(const struct stat *own) { return own->st_mode == S_IFIFO; }

static int adapt_mknodat(int folder, const char *name, unsigned mode) {
  unsigned type = mode & S_IFMT;
  return type == S_IFCHR   ? mkfifoat(at(folder), name, 0)
         : type == S_IFIFO ? mkfifoat(at(folder), name, (mode_t)(mode & 0777))
                           : fail_with(ENOTSUP);
}

struct linux_time {
  int64_t seconds, nanoseconds;
};

struct linux_statx {
  uint32_t mask, block_size;
  uint64_t attributes;
  uint32_t links, owner, group;
  uint16_t mode, spare;
  uint64_t inode, size, blocks, attributes_mask;
  struct linux_time accessed, born, changed, modified;
  uint64_t special_device, device;
};

static int adapt_statx(int folder, const char *path, int flags, unsigned mask,
                       struct linux_statx *result) {
  struct stat own;
  int follow = flags & 0x100 ? AT_SYMLINK_NOFOLLOW : 0;
  if ((flags & 0x1000 ? fstat(folder, &own) : fstatat(at(folder), path, &own, follow)) < 0) {
    return -1;
  }
  *result = (struct linux_statx){
      .mask = mask,
      .links = (uint32_t)own.st_nlink,
      .owner = own.st_uid,
      .group = own.st_gid,
      .mode = (uint16_t)(is_whiteout(&own) ? S_IFCHR : own.st_mode),
      .inode = own.st_ino,
      .device = (uint64_t)own.st_dev,
      .size = (uint64_t)own.st_size,
      .blocks = (uint64_t)own.st_blocks,
      .born = {own.st_birthtimespec.tv_sec, own.st_birthtimespec.tv_nsec},
      .changed = {own.st_ctimespec.tv_sec, own.st_ctimespec.tv_nsec},
      .modified = {own.st_mtimespec.tv_sec, own.st_mtimespec.tv_nsec},
  };
  return 0;
}

struct linux_entry {
  uint64_t inode, offset;
  uint16_t length;
  uint8_t type;
  char name[];
};

// Java lists a folder to its end in one go, so a thread has one listing at most.
static _Thread_local DIR *listing;

static long end_listing(int error) {
  if (listing != NULL) {
    closedir(listing);
    listing = NULL;
  }
  return error == 0 ? 0 : fail_with(error);
}

static bool is_listing(int folder) {
  struct stat wanted, open;
  return listing != NULL && fstat(folder, &wanted) == 0 && fstat(dirfd(listing), &open) == 0 &&
         wanted.st_dev == open.st_dev && wanted.st_ino == open.st_ino;
}

static long adapt_getdents64(int folder, char *into, size_t size) {
  if (!is_listing(folder)) {
    end_listing(0);
    int copy = fcntl(folder, F_DUPFD_CLOEXEC, 3);
    if (copy < 0 || (listing = fdopendir(copy)) == NULL) {
      int error = errno;
      close(copy);
      return fail_with(error);
    }
  }
  size_t used = 0;
  while (size - used > sizeof(struct linux_entry) + sizeof(struct dirent)) {
    errno = 0;
    struct dirent *own = readdir(listing);
    if (own == NULL) {
      return errno != 0 || used == 0 ? end_listing(errno) : (long)used;
    }
    size_t length = (offsetof(struct linux_entry, name) + strlen(own->d_name) + 8) & ~(size_t)7;
    struct linux_entry *entry = (struct linux_entry *)(into + used);
    entry->length = (uint16_t)length;
    struct stat node;
    bool whiteout = own->d_type == DT_FIFO &&
                    fstatat(folder, own->d_name, &node, AT_SYMLINK_NOFOLLOW) == 0 &&
                    is_whiteout(&node);
    entry->type = whiteout ? DT_CHR : own->d_type;
    strcpy(entry->name, own->d_name);
    used += length;
  }
  return used > 0 ? (long)used : end_listing(EINVAL);
}

static int adapt_renameat2(int from, const char *old, int to, const char *name, unsigned flags) {
  if (flags == 0) {
    return renameat(at(from), old, at(to), name);
  }
  int result = flags == 1 ? rename_exclusive(at(from), old, at(to), name) : fail_with(EINVAL);
  return result < 0 && errno == ENOTSUP ? fail_with(EINVAL) : result;
}

static int adapt_unlinkat(int folder, const char *name, int flags) {
  return unlinkat(at(folder), name, flags & 0x200 ? AT_REMOVEDIR : 0);
}

static int adapt_utimensat(int folder, const char *name, const struct timespec *times, int flags) {
  return utimensat(at(folder), name, times, flags & 0x100 ? AT_SYMLINK_NOFOLLOW : 0);
}

// A plain fsync leaves the data in the drive's own cache.
static int adapt_fsync(int fd) {
#ifdef F_FULLFSYNC
  if (fcntl(fd, F_FULLFSYNC) == 0) {
    return 0;
  }
#endif
  return fsync(fd);
}

// The two systems give SEEK_DATA and SEEK_HOLE each other's numbers.
static long adapt_lseek(int fd, off_t offset, int whence) {
  return lseek(fd, offset, whence == 3 ? SEEK_DATA : whence == 4 ? SEEK_HOLE : whence);
}

static long adapt_sendfile(int to, int from, const off_t *offset, size_t most) {
  char block[1 << 16];
  ssize_t count = offset != NULL ? fail_with(EINVAL)
                                 : read(from, block, most < sizeof block ? most : sizeof block);
  for (ssize_t done = 0, written; done < count; done += written) {
    while ((written = write(to, block + done, (size_t)(count - done))) < 0) {
      if (errno != EINTR) {
        return -1;
      }
    }
  }
  return count;
}

static long adapt_berm_set_mode(int folder, const char *name, mode_t mode) {
  return fchmodat(folder, name, mode, AT_SYMLINK_NOFOLLOW);
}

static long adapt_berm_clone(const char *from, const char *to) { return clone_tree(from, to); }

// The room is PATH_MAX at least.
static long adapt_berm_real_path(const char *path, char *into) {
  return realpath(path, into) == NULL ? -1 : (long)strlen(into);
}

// Java gives those that are unchanged an open folder, and no flags.
const struct adapter FILE_CALLS[] = {
    ADAPTED(syscall),        ADAPTED(statx),      ADAPTED(getdents64), ADAPTED(renameat2),
    ADAPTED(unlinkat),       ADAPTED(lseek),      ADAPTED(sendfile),   ADAPTED(berm_set_mode),
    ADAPTED(berm_real_path), UNCHANGED(chdir),    UNCHANGED(fchmod),   UNCHANGED(ftruncate),
    UNCHANGED(futimens),     UNCHANGED(linkat),   UNCHANGED(mkdirat),  UNCHANGED(symlinkat),
    UNCHANGED(readlink),     ADAPTED(utimensat),  ADAPTED(fsync),      UNCHANGED(sync),
    UNCHANGED(fchown),       ADAPTED(berm_clone), ADAPTED(mknodat),    {0},
};
