// Listing folders. A folder's FUSE handle is its descriptor, and its offsets are the real ones.
#include "handlers.h"
#include "nodes.h"

#include <string.h>

enum { MAX_LISTING = 32 << 10 };

int open_folder(struct request *request) {
  DISCARDED int folder = resolve(request->node);
  int fd = keep_fd(reopen(folder, O_RDONLY | O_DIRECTORY));
  struct fuse_open_out out = {.fh = (uint64_t)fd};
  return fd < 0 ? -fd : reply_with(request, &out, sizeof out);
}

static bool add_name(struct request *request, size_t room, dev_t device,
                     const struct dirent64 *entry) {
  struct fuse_dirent out = {unique_inode(device, entry->d_ino), (uint64_t)entry->d_off,
                            (uint32_t)strlen(entry->d_name), entry->d_type};
  size_t end = request->out_size + FUSE_DIRENT_SIZE(&out);
  if (end > room) {
    return false;
  }
  reply_with(request, &out, FUSE_NAME_OFFSET);
  reply_with(request, entry->d_name, out.namelen);
  reply_with(request, &(uint64_t){0}, end - request->out_size);
  return true;
}

int read_folder(struct request *request) {
  const struct fuse_read_in *in = request->in;
  if (traits(request->node)->empty) {
    return 0;
  }
  _Alignas(struct dirent64) char listing[MAX_LISTING + sizeof(struct dirent64)];
  size_t room = in->size < MAX_LISTING ? in->size : MAX_LISTING;
  int fd = (int)in->fh;
  struct stat status;
  ssize_t size = fstat(fd, &status) < 0 || lseek(fd, (off_t)in->offset, SEEK_SET) < 0
                     ? -1
                     : getdents64(fd, listing, room);
  for (ssize_t at = 0; at < size;) {
    const struct dirent64 *entry = (const void *)(listing + at);
    at = add_name(request, room, status.st_dev, entry) ? at + entry->d_reclen : size;
  }
  return errno_of(size);
}

int sync_folder(struct request *request) {
  const struct fuse_fsync_in *in = request->in;
  return errno_of(fsync((int)in->fh));
}

int release_folder(struct request *request) {
  const struct fuse_release_in *in = request->in;
  discard_fd(&(int){(int)in->fh});
  return 0;
}
