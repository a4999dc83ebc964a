// The files that the kernel knows. A node is a name in a folder, and is resolved afresh for each
// request, so it meets any mask or grant that has been mounted since. Its address is its FUSE id,
// and it lasts until the kernel forgets it.
//
// A node gives ESTALE once its name has gone, or leads to another type of file. The kernel then
// looks the whole path up again.
#pragma once

#include "descriptors.h"

#include <stdatomic.h>

// An open regular file. Its address is its FUSE handle.
struct handle {
  int fd;
  struct inode_id file;
  bool writable;
  atomic_bool unflushed;
  struct node *node;
  struct handle *next;
};

// What the functions below do not lock.
struct node_traits {
  atomic_bool cached;             // in a read-only system folder
  bool empty;                     // /proc, /dev or /sys
  _Atomic uint64_t cached_pages;  // the version whose pages the kernel has, or zero
  _Atomic long long staged_until; // see look_up
};

bool open_root(void);
struct node *node_of(uint64_t id);
struct handle *handle_of(uint64_t id);
struct node_traits *traits(struct node *node);

// Changes whenever the file does, unless that happens within one tick of the clock.
uint64_t version_of(const struct stat *status);

// These three take a reference, or return NULL. A file without a name keeps a copy of `fd`.
struct node *find_node(struct node *parent, const char *name);
struct node *name_node(struct node *parent, const char *name, const struct stat *status);
struct node *unnamed_node(int fd);
void release_node(struct node *node, uint64_t references);

// Returns false if the node has handles of another file, with which this must not share pages.
bool add_handle(struct node *node, struct handle *handle);
void remove_handle(struct handle *handle);

// These return a descriptor, which may have O_PATH, or minus errno.
// For fstat and the like, which the kernel sends without a handle: an open file comes first.
int resolve(struct node *node);
// For an open: the name comes first.
int resolve_name(struct node *node);
// The folder in which to use a name. Never /proc, where this process would expose itself.
int resolve_parent(struct node *parent, const char *name);

// A name that is about to be removed or renamed. Until then, paths through it wait.
struct move {
  struct node *parent;
  const char *name;
  struct node *node;
  int file; // with O_PATH if the file may lose this name, for whoever still refers to it
};
enum move_result { NOT_MOVED, MOVED, EXCHANGED };

// A removal has only a target.
void begin_move(struct move *move);
void end_move(struct move *source, struct move *target, enum move_result result);
