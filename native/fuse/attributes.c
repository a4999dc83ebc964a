// A file's status. Every file appears to belong to whoever asks, so any user of a container can
// work in the project, and passes the checks of ownership that git and PostgreSQL make. The real
// file system decides what is permitted, for the one user that this process is.
#include "handlers.h"
#include "nodes.h"

#include <limits.h>
#include <sys/vfs.h>

// Git keeps the low 32 bits in its index, and those stay as they are outside.
uint64_t unique_inode(dev_t device, uint64_t inode) { return inode ^ (uint64_t)device << 40; }

void describe(const struct request *request, const struct stat *status, struct fuse_attr *out) {
  *out = (struct fuse_attr){.ino = unique_inode(status->st_dev, status->st_ino),
                            .size = (uint64_t)status->st_size,
                            .blocks = (uint64_t)status->st_blocks,
                            .atime = (uint64_t)status->st_atim.tv_sec,
                            .mtime = (uint64_t)status->st_mtim.tv_sec,
                            .ctime = (uint64_t)status->st_ctim.tv_sec,
                            .atimensec = (uint32_t)status->st_atim.tv_nsec,
                            .mtimensec = (uint32_t)status->st_mtim.tv_nsec,
                            .ctimensec = (uint32_t)status->st_ctim.tv_nsec,
                            .mode = status->st_mode,
                            .nlink = (uint32_t)status->st_nlink,
                            .uid = request->header->uid,
                            .gid = request->header->gid,
                            .rdev = (uint32_t)status->st_rdev,
                            .blksize = (uint32_t)status->st_blksize};
}

static int reply_with_attributes(struct request *request, int file) {
  struct stat status;
  if (file < 0 || fstat(file, &status) < 0) {
    return file < 0 ? -file : errno;
  }
  struct fuse_attr_out out = {.attr_valid = traits(request->node)->cached ? CACHED_SECONDS : 0};
  describe(request, &status, &out.attr);
  return reply_with(request, &out, sizeof out);
}

int get_attributes(struct request *request) {
  const struct fuse_getattr_in *in = request->in;
  if (in->getattr_flags & FUSE_GETATTR_FH) { // only a regular file's requests have it
    return reply_with_attributes(request, handle_of(in->fh)->fd);
  }
  DISCARDED int file = resolve(request->node);
  return reply_with_attributes(request, file);
}

static struct timespec time_to_set(bool given, bool now, uint64_t seconds, uint32_t nanoseconds) {
  return (struct timespec){(time_t)seconds, !given ? UTIME_OMIT : now ? UTIME_NOW : nanoseconds};
}

// A change of owner succeeds and does nothing. A truncation sets the times by itself.
int set_attributes(struct request *request) {
  const struct fuse_setattr_in *in = request->in;
  uint32_t valid = in->valid;
  bool by_handle = (valid & FATTR_FH) && (valid & FATTR_SIZE);
  DISCARDED int file = by_handle ? copy_fd(handle_of(in->fh)->fd) : resolve(request->node);
  struct fd_path path = fd_path(file); // which leads to a link itself, and no further
  int error = file < 0             ? -file
              : valid & FATTR_MODE ? errno_of(chmod(path.text, in->mode & 07777))
                                   : 0;
  if (error == 0 && (valid & FATTR_SIZE)) {
    off_t size = (off_t)in->size;
    error = errno_of(by_handle ? ftruncate(file, size) : truncate(path.text, size));
  } else if (error == 0 && (valid & (FATTR_ATIME | FATTR_MTIME))) {
    struct timespec times[] = {
        time_to_set(valid & FATTR_ATIME, valid & FATTR_ATIME_NOW, in->atime, in->atimensec),
        time_to_set(valid & FATTR_MTIME, valid & FATTR_MTIME_NOW, in->mtime, in->mtimensec)};
    error = errno_of(utimensat(AT_FDCWD, path.text, times, 0));
  }
  return error != 0 ? error : reply_with_attributes(request, file);
}

int check_access(struct request *request) {
  const struct fuse_access_in *in = request->in;
  DISCARDED int file = resolve(request->node);
  return file < 0 ? -file : errno_of(access(fd_path(file).text, (int)in->mask));
}

int read_link(struct request *request) {
  DISCARDED int link = resolve(request->node);
  return link < 0 ? -link
                  : reply_with_length(request, readlinkat(link, "", request->out, PATH_MAX - 1));
}

int get_file_system(struct request *request) {
  DISCARDED int file = resolve(request->node);
  struct statfs system;
  if (file < 0 || fstatfs(file, &system) < 0) {
    return file < 0 ? -file : errno;
  }
  struct fuse_kstatfs out = {.blocks = system.f_blocks,
                             .bfree = system.f_bfree,
                             .bavail = system.f_bavail,
                             .files = system.f_files,
                             .ffree = system.f_ffree,
                             .bsize = (uint32_t)system.f_bsize,
                             .namelen = (uint32_t)system.f_namelen,
                             .frsize = (uint32_t)system.f_frsize};
  return reply_with(request, &out, sizeof out);
}
