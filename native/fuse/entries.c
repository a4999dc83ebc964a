// Looking names up, and making, removing and renaming them.
#include "common/clock.h"
#include "handlers.h"
#include "nodes.h"
#include "workers.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

// The engine's programs and libraries are looked up thousands of times for each container.
static const char *const SYSTEM_FOLDERS[] = {"usr", "etc", "bin", "sbin", "lib", "lib64", ".berm"};

// Elsewhere, the kernel may remember only that a name is a folder. That spares a request for each
// part of a path, and ESTALE corrects it.
enum { FOLDER_NANOSECONDS = 100000000 };

static bool is_cached(const struct request *request, int file) {
  bool is_system = traits(request->node)->cached;
  for (size_t i = 0; i < sizeof SYSTEM_FOLDERS / sizeof *SYSTEM_FOLDERS; i++) {
    is_system |= request->header->nodeid == FUSE_ROOT_ID && request->name[0] != NULL &&
                 strcmp(request->name[0], SYSTEM_FOLDERS[i]) == 0;
  }
  struct statvfs mount;
  return is_system && fstatvfs(file, &mount) == 0 && (mount.f_flag & ST_RDONLY);
}

static int reply_with_node(struct request *request, struct node *node, const struct stat *status) {
  struct fuse_entry_out out = {.nodeid = (uintptr_t)node};
  out.entry_valid = out.attr_valid = traits(node)->cached ? CACHED_SECONDS : 0;
  out.entry_valid_nsec = S_ISDIR(status->st_mode) ? FOLDER_NANOSECONDS : 0;
  describe(request, status, &out.attr);
  return reply_with(request, &out, sizeof out);
}

struct node *add_entry(struct request *request, int file, const struct stat *status) {
  struct node *node = request->name[0] == NULL ? unnamed_node(file)
                                               : name_node(request->node, request->name[0], status);
  if (node != NULL) {
    traits(node)->cached = is_cached(request, file);
    reply_with_node(request, node, status);
  }
  return node;
}

static int open_entry(int folder, const char *name) {
  int file = folder < 0 ? folder : openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  return folder >= 0 && file < 0 ? -errno : file;
}

static int reply_with_entry(struct request *request, int folder) {
  DISCARDED int file = open_entry(folder, request->name[0]);
  struct stat status;
  int error = file < 0 ? -file : errno_of(fstat(file, &status));
  return error != 0 ? error : add_entry(request, file, &status) == NULL ? ENOMEM : 0;
}

// A protected file that is staged or held has no name on disk, yet the gate lets its writer rename
// or remove it. The kernel sends those calls only for a name that it has found. So that name is
// found for a moment, until any other use of its node gives ESTALE.
static int reply_with_staged(struct request *request) {
  struct node *node = find_node(request->node, request->name[0]);
  if (node != NULL && traits(node)->staged_until > monotonic_millis()) {
    await_releases(); // or a stat would still find it open
    return reply_with_node(request, node, &(struct stat){.st_mode = S_IFREG | 0600, .st_nlink = 1});
  }
  release_node(node, 1);
  return ENOENT;
}

int look_up(struct request *request) {
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  int error = reply_with_entry(request, folder);
  if (error == ENOENT && traits(request->node)->cached) {
    struct fuse_entry_out absent = {.entry_valid = CACHED_SECONDS};
    return reply_with(request, &absent, sizeof absent);
  }
  // After any error but ENOMEM and EINTR, the kernel detaches the mounts on the entry.
  return error == ENOENT ? reply_with_staged(request) : error == EMFILE ? ENOMEM : error;
}

int forget(struct request *request) {
  const struct fuse_forget_in *in = request->in;
  release_node(request->node, in->nlookup);
  return 0;
}

int forget_batch(struct request *request) {
  const struct fuse_forget_one *each = (const void *)request->data;
  for (size_t i = 0; i < request->data_size / sizeof *each; i++) {
    release_node(node_of(each[i].nodeid), each[i].nlookup);
  }
  return 0;
}

// The gate may have held the new link. The kernel accepts no success without an entry.
static int reply_with_made(struct request *request, int folder, long result) {
  int error = result < 0 ? errno : reply_with_entry(request, folder);
  return result == 0 && error == ENOENT ? EACCES : error;
}

int make_node(struct request *request) {
  const struct fuse_mknod_in *in = request->in;
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  umask(in->umask);
  return folder < 0 ? -folder
                    : reply_with_made(request, folder,
                                      mknodat(folder, request->name[0], in->mode, in->rdev));
}

int make_folder(struct request *request) {
  const struct fuse_mkdir_in *in = request->in;
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  umask(in->umask);
  return folder < 0 ? -folder
                    : reply_with_made(request, folder, mkdirat(folder, request->name[0], in->mode));
}

int make_symlink(struct request *request) {
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  return folder < 0 ? -folder
                    : reply_with_made(request, folder,
                                      symlinkat(request->name[1], folder, request->name[0]));
}

int make_link(struct request *request) {
  const struct fuse_link_in *in = request->in;
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  DISCARDED int file = folder < 0 ? folder : resolve(node_of(in->oldnodeid));
  return file < 0 ? -file
                  : reply_with_made(request, folder,
                                    linkat(AT_FDCWD, fd_path(file).text, folder, request->name[0],
                                           AT_SYMLINK_FOLLOW));
}

int remove_entry(struct request *request) {
  DISCARDED int folder = resolve_parent(request->node, request->name[0]);
  if (folder < 0) {
    return -folder;
  }
  DISCARDED int file = open_entry(folder, request->name[0]);
  struct move target = {.parent = request->node, .name = request->name[0], .file = file};
  begin_move(&target);
  int flags = request->header->opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0;
  int error = errno_of(unlinkat(folder, target.name, flags));
  end_move(&(struct move){0}, &target, error == 0 ? MOVED : NOT_MOVED);
  return error;
}

int rename_entry(struct request *request) {
  const struct fuse_rename2_in *in = request->in; // FUSE_RENAME has only its first member
  unsigned flags = request->header->opcode == FUSE_RENAME2 ? in->flags : 0;
  struct move source = {.parent = request->node, .name = request->name[0]};
  struct move target = {.parent = node_of(in->newdir), .name = request->name[1]};
  DISCARDED int from = resolve_parent(source.parent, source.name);
  DISCARDED int to = from < 0 ? from : resolve_parent(target.parent, target.name);
  if (to < 0) {
    return -to;
  }
  DISCARDED int replaced = target.file = open_entry(to, target.name);
  begin_move(&source);
  begin_move(&target);
  int error = errno_of(syscall(SYS_renameat2, from, source.name, to, target.name, flags));
  end_move(&source, &target, error != 0 ? NOT_MOVED : flags & RENAME_EXCHANGE ? EXCHANGED : MOVED);
  return error;
}
