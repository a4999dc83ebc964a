// Opening, reading, writing and closing regular files. The kernel opens a FIFO or a socket itself.
#include "common/clock.h"
#include "handlers.h"
#include "nodes.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/vfs.h>

enum { FOR_EXECVE = 0x20 /* the kernel's __FMODE_EXEC */, NO_FLUSH = 1 << 5 /* from Linux 5.16 */ };
enum { SETTLED_SECONDS = 2, STAGED_MILLISECONDS = 1000 };

// The kernel implements the other flags itself, and passes O_APPEND with each write.
enum { PASSED_FLAGS = O_ACCMODE | O_TRUNC };

// Unlike fstat, this describes a staged file itself, and not the file that it may replace.
static int stat_ungated(int fd, struct stat *status) {
  return errno_of(stat(fd_path(fd).text, status));
}

// Pages outlast an open only on a read-only mount: a write through mmap may leave ctime unchanged.
static bool keeps_pages(struct node *node, const struct stat *status, const struct statfs *system) {
  bool settled = (system->f_flags & ST_RDONLY) && status->st_ctime + SETTLED_SECONDS < time(NULL);
  uint64_t version = settled ? version_of(status) : 0;
  return atomic_exchange(&traits(node)->cached_pages, version) == version && settled;
}

// Takes the descriptor if it succeeds.
static int reply_with_handle(struct request *request, struct node *node, int *fd, uint32_t flags,
                             const struct stat *status) {
  struct statfs system;
  if (fstatfs(*fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC) {
    return EACCES; // a grant may hold another mount of /proc, with this process's memory
  }
  struct handle *handle = malloc(sizeof *handle);
  if (handle == NULL) {
    return ENOMEM;
  }
  *handle = (struct handle){
      .fd = keep_fd(*fd), .file = inode_id(status), .writable = (flags & O_ACCMODE) != O_RDONLY};
  *fd = -1;
  bool keeps = keeps_pages(node, status, &system);
  struct fuse_open_out out = {.fh = (uintptr_t)handle};
  out.open_flags = !add_handle(node, handle) ? FOPEN_DIRECT_IO : keeps ? FOPEN_KEEP_CACHE : 0;
  out.open_flags |= traits(node)->cached ? NO_FLUSH : 0;
  return reply_with(request, &out, sizeof out);
}

int open_file(struct request *request) {
  const struct fuse_open_in *in = request->in;
  DISCARDED int file = resolve_name(request->node);
  if (file >= 0 && (in->flags & FOR_EXECVE) && access(fd_path(file).text, X_OK) < 0) {
    return errno;
  }
  DISCARDED int fd = reopen(file, (int)in->flags & PASSED_FLAGS);
  struct stat status;
  int error = fd < 0 ? -fd : stat_ungated(fd, &status);
  return error != 0 ? error : reply_with_handle(request, request->node, &fd, in->flags, &status);
}

// Something may have got the name since the kernel looked: a link, a FIFO, or a file with a lease.
// After ESTALE the kernel looks again.
static int open_new(int folder, const char *name, const struct fuse_create_in *in) {
  int flags = ((int)in->flags & (PASSED_FLAGS | O_EXCL)) | O_CLOEXEC;
  umask(in->umask);
  int fd = name == NULL ? openat(folder, ".", flags | O_TMPFILE, in->mode & 07777)
                        : openat(folder, name, flags | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
                                 in->mode & 07777);
  return fd >= 0 ? fd : errno == ELOOP || errno == ENXIO || errno == EWOULDBLOCK ? -ESTALE : -errno;
}

int create_file(struct request *request) {
  const struct fuse_create_in *in = request->in;
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  DISCARDED int fd = folder < 0 ? folder : open_new(folder, request->name[0], in);
  struct stat status;
  int error = fd < 0 ? -fd : stat_ungated(fd, &status);
  if (error != 0 || !S_ISREG(status.st_mode)) {
    return error != 0 ? error : ESTALE;
  }
  struct node *node = add_entry(request, fd, &status);
  error = node == NULL ? ENOMEM : reply_with_handle(request, node, &fd, in->flags, &status);
  if (error != 0) {
    release_node(node, 1);
  } else if (status.st_nlink == 0) { // the gate's memfd
    traits(node)->staged_until = LLONG_MAX;
  }
  return error;
}

int read_file(struct request *request) {
  const struct fuse_read_in *in = request->in;
  return in->size > MAX_DATA ? EINVAL
                             : reply_with_length(request, pread(handle_of(in->fh)->fd, request->out,
                                                                in->size, (off_t)in->offset));
}

// The kernel's offset for O_APPEND is wrong if the file has grown outside. A mapped page that it
// writes back has no flags.
int write_file(struct request *request) {
  const struct fuse_write_in *in = request->in;
  struct handle *handle = handle_of(in->fh);
  struct iovec data = {(void *)request->data, request->data_size};
  ssize_t size =
      pwritev2(handle->fd, &data, 1, (off_t)in->offset, in->flags & O_APPEND ? RWF_APPEND : 0);
  handle->unflushed = true;
  struct fuse_write_out out = {.size = (uint32_t)size};
  return size < 0 ? errno : reply_with(request, &out, sizeof out);
}

int allocate(struct request *request) {
  const struct fuse_fallocate_in *in = request->in;
  return errno_of(
      fallocate(handle_of(in->fh)->fd, (int)in->mode, (off_t)in->offset, (off_t)in->length));
}

int sync_file(struct request *request) {
  const struct fuse_fsync_in *in = request->in;
  int fd = handle_of(in->fh)->fd;
  return errno_of(in->fsync_flags & FUSE_FSYNC_FDATASYNC ? fdatasync(fd) : fsync(fd));
}

// Each close waits for this, also that of a child which only inherited the descriptor.
int flush(struct request *request) {
  const struct fuse_flush_in *in = request->in;
  struct handle *handle = handle_of(in->fh);
  int error = atomic_exchange(&handle->unflushed, false) ? submit_to_gate(handle->fd) : 0;
  if (error != 0) {
    handle->unflushed = true;
  }
  drop_owners_locks(handle, in->lock_owner);
  return error;
}

int release(struct request *request) {
  const struct fuse_release_in *in = request->in;
  struct handle *handle = handle_of(in->fh);
  atomic_compare_exchange_strong(&traits(handle->node)->staged_until, &(long long){LLONG_MAX},
                                 monotonic_millis() + STAGED_MILLISECONDS);
  drop_handles_locks(handle);
  remove_handle(handle);
  discard_fd(&handle->fd);
  free(handle);
  return 0;
}
