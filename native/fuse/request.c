#include "request.h"

#include "handlers.h"
#include "nodes.h"
#include "workers.h"

#include <string.h>
#include <sys/uio.h>

enum { MINOR_VERSION = 33, OPCODE_TMPFILE = 51 /* from Linux 6.1 */, MAX_BACKGROUND = 64 };
enum { INIT_SIZE = 16, SETXATTR_SIZE = 8 }; // later versions append to these structures

int reply_with(struct request *request, const void *bytes, size_t size) {
  memcpy(request->out + request->out_size, bytes, size);
  request->out_size += size;
  return 0;
}

int reply_with_length(struct request *request, long length) {
  request->out_size = length < 0 ? 0 : (size_t)length;
  return errno_of(length);
}

// There is no FUSE_WRITEBACK_CACHE: a write reaches the file before it returns. With
// FUSE_ATOMIC_O_TRUNC, the gate sees an open as the caller made it. With FUSE_HANDLE_KILLPRIV_V2,
// the real file system clears setuid, since this process lacks CAP_FSETID.
static int initialize(struct request *request) {
  const struct fuse_init_in *in = request->in;
  struct fuse_init_out out = {
      .major = FUSE_KERNEL_VERSION,
      .minor = MINOR_VERSION,
      .max_readahead = in->max_readahead,
      .flags = in->flags &
               (FUSE_ASYNC_READ | FUSE_POSIX_LOCKS | FUSE_FLOCK_LOCKS | FUSE_ATOMIC_O_TRUNC |
                FUSE_BIG_WRITES | FUSE_DONT_MASK | FUSE_AUTO_INVAL_DATA | FUSE_PARALLEL_DIROPS |
                FUSE_MAX_PAGES | FUSE_CACHE_SYMLINKS | FUSE_HANDLE_KILLPRIV_V2),
      .max_background = MAX_BACKGROUND,
      .congestion_threshold = MAX_BACKGROUND,
      .max_write = MAX_DATA,
      .time_gran = 1,
      .max_pages = (uint16_t)(MAX_DATA / getpagesize())};
  return reply_with(request, &out, sizeof out);
}

static int refuse_ioctl(struct request *request) {
  (void)request;
  return ENOTTY;
}

// The kernel remembers ENOSYS for any other opcode, and does without it.
static const struct operation {
  handler *handle;
  size_t size; // of its structure
  int names;
  bool silent;
} OPERATIONS[] = {
    [FUSE_INIT] = {initialize, INIT_SIZE, 0, false},
    [FUSE_INTERRUPT] = {interrupt, sizeof(struct fuse_interrupt_in), 0, true},
    [FUSE_FORGET] = {forget, sizeof(struct fuse_forget_in), 0, true},
    [FUSE_BATCH_FORGET] = {forget_batch, sizeof(struct fuse_batch_forget_in), 0, true},
    [FUSE_LOOKUP] = {look_up, 0, 1, false},
    [FUSE_MKNOD] = {make_node, sizeof(struct fuse_mknod_in), 1, false},
    [FUSE_MKDIR] = {make_folder, sizeof(struct fuse_mkdir_in), 1, false},
    [FUSE_SYMLINK] = {make_symlink, 0, 2, false},
    [FUSE_LINK] = {make_link, sizeof(struct fuse_link_in), 1, false},
    [FUSE_UNLINK] = {remove_entry, 0, 1, false},
    [FUSE_RMDIR] = {remove_entry, 0, 1, false},
    [FUSE_RENAME] = {rename_entry, sizeof(struct fuse_rename_in), 2, false},
    [FUSE_RENAME2] = {rename_entry, sizeof(struct fuse_rename2_in), 2, false},
    [FUSE_GETATTR] = {get_attributes, sizeof(struct fuse_getattr_in), 0, false},
    [FUSE_SETATTR] = {set_attributes, sizeof(struct fuse_setattr_in), 0, false},
    [FUSE_ACCESS] = {check_access, sizeof(struct fuse_access_in), 0, false},
    [FUSE_READLINK] = {read_link, 0, 0, false},
    [FUSE_STATFS] = {get_file_system, 0, 0, false},
    [FUSE_OPEN] = {open_file, sizeof(struct fuse_open_in), 0, false},
    [FUSE_CREATE] = {create_file, sizeof(struct fuse_create_in), 1, false},
    [OPCODE_TMPFILE] = {create_file, sizeof(struct fuse_create_in), 0, false},
    [FUSE_READ] = {read_file, sizeof(struct fuse_read_in), 0, false},
    [FUSE_WRITE] = {write_file, sizeof(struct fuse_write_in), 0, false},
    [FUSE_FALLOCATE] = {allocate, sizeof(struct fuse_fallocate_in), 0, false},
    [FUSE_FSYNC] = {sync_file, sizeof(struct fuse_fsync_in), 0, false},
    [FUSE_FLUSH] = {flush, sizeof(struct fuse_flush_in), 0, false},
    [FUSE_RELEASE] = {release, sizeof(struct fuse_release_in), 0, false},
    [FUSE_IOCTL] = {refuse_ioctl, 0, 0, false},
    [FUSE_OPENDIR] = {open_folder, 0, 0, false},
    [FUSE_READDIR] = {read_folder, sizeof(struct fuse_read_in), 0, false},
    [FUSE_FSYNCDIR] = {sync_folder, sizeof(struct fuse_fsync_in), 0, false},
    [FUSE_RELEASEDIR] = {release_folder, sizeof(struct fuse_release_in), 0, false},
    [FUSE_GETLK] = {get_lock, sizeof(struct fuse_lk_in), 0, false},
    [FUSE_SETLK] = {set_lock, sizeof(struct fuse_lk_in), 0, false},
    [FUSE_SETLKW] = {set_lock, sizeof(struct fuse_lk_in), 0, false},
    [FUSE_GETXATTR] = {get_xattr, sizeof(struct fuse_getxattr_in), 1, false},
    [FUSE_LISTXATTR] = {get_xattr, sizeof(struct fuse_getxattr_in), 0, false},
    [FUSE_SETXATTR] = {set_xattr, SETXATTR_SIZE, 1, false},
    [FUSE_REMOVEXATTR] = {remove_xattr, 0, 1, false},
};

static bool skip(struct request *request, size_t size) {
  if (size > request->data_size) {
    return false;
  }
  request->data += size;
  request->data_size -= size;
  return true;
}

static int parse_and_handle(struct request *request, const struct operation *operation) {
  request->in = request->data = (const char *)(request->header + 1);
  request->data_size = request->header->len - sizeof *request->header;
  bool whole = skip(request, operation->size);
  for (int i = 0; whole && i < operation->names; i++) {
    request->name[i] = request->data;
    whole = skip(request, strlen(request->data) + 1);
  }
  int error = whole ? operation->handle(request) : EINVAL;
  return error == ENOSYS ? EIO : error; // or the kernel would skip that opcode from now on
}

// The write fails only if the kernel no longer waits for it.
static void send_message(uint64_t unique, int code, void *bytes, size_t size) {
  struct fuse_out_header header = {(uint32_t)(sizeof header + size), code, unique};
  (void)!writev(STDIN_FILENO, (struct iovec[]){{&header, sizeof header}, {bytes, size}}, 2);
}

void answer_request(const struct fuse_in_header *header, char *out) {
  if (header->opcode >= sizeof OPERATIONS / sizeof *OPERATIONS ||
      OPERATIONS[header->opcode].handle == NULL) {
    send_message(header->unique, -ENOSYS, NULL, 0);
    return;
  }
  struct request request = {.header = header, .node = node_of(header->nodeid), .out = out};
  int error = parse_and_handle(&request, &OPERATIONS[header->opcode]);
  if (!OPERATIONS[header->opcode].silent) {
    send_message(header->unique, -error, out, error == 0 ? request.out_size : 0);
  }
}

void invalidate_pages(const struct request *request) {
  struct fuse_notify_inval_inode_out all = {.ino = request->header->nodeid};
  if (ensure_idle_worker()) { // for the FUSE_WRITE of a dirty page
    send_message(0, FUSE_NOTIFY_INVAL_INODE, &all, sizeof all);
  }
}
