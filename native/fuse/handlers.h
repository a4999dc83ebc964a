// What answers each opcode, by file.
#pragma once

#include "request.h"

#include <sys/stat.h>

// How long the kernel may remember what it has found in a read-only system folder.
enum { CACHED_SECONDS = 1 };

struct handle;

// attributes.c
handler get_attributes, set_attributes, check_access, read_link, get_file_system;
void describe(const struct request *request, const struct stat *status, struct fuse_attr *out);
// All of the sandbox's mounts become one device, on which inode numbers must still differ.
uint64_t unique_inode(dev_t device, uint64_t inode);

// entries.c
handler look_up, forget, forget_batch, make_node, make_folder, make_symlink, make_link;
handler remove_entry, rename_entry;
// Starts the reply with the file's entry under the request's name, or under none. Returns NULL
// if there is no memory.
struct node *add_entry(struct request *request, int file, const struct stat *status);

// files.c
handler open_file, create_file, read_file, write_file, allocate, sync_file, flush, release;

// folders.c
handler open_folder, read_folder, sync_folder, release_folder;

// locks.c
handler get_lock, set_lock;
// Closing any descriptor of a file drops the POSIX locks of its owner.
void drop_owners_locks(const struct handle *handle, uint64_t owner);
// The kernel sends no request for the open file description locks of a file that it releases.
void drop_handles_locks(const struct handle *handle);

// xattrs.c
handler get_xattr, set_xattr, remove_xattr;
