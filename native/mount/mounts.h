// A mount's request begins with PATH, the place inside, and CREATE: 1 if that place and its parents
// may be made, 0 if they must exist.
#pragma once

#include "common/channel.h"

#include <stdint.h>
#include <sys/types.h>

// A detached, private clone of the mounts at a place, with further MOUNT_ATTR_ flags.
int clone_tree(int folder, const char *name, uint64_t attributes);

// A detached file system. Options are pairs of key and value; a flag's value is NULL.
int new_file_system(const char *type, const char *const *option);

// Fails if either descriptor is negative, and keeps the step that failed before.
bool attach_at(int tree, int target);

bool begin_mounts(int sandbox_namespace);

// Leaves the caller in the sandbox's namespace, with no way back.
bool end_mounts(void);

// Opens a file in /.berm for writing, also once the sandbox's root is read-only.
int open_own(const char *name, int flags, mode_t mode);

// steps (COUNT WORD...)... [folder]: runs each step, up to the first that fails. With a folder,
// each PATH counts from there. The answer's value is how many succeeded. After a failure, a second
// answer gives the errno. A step is one of:
//   bind PATH CREATE SOURCE ro|rw|device|held (from a review overlay)|again (from the view itself)
//   tmpfs PATH CREATE MODE SIZE
//   file PATH CREATE NAME CONTENT
//   mask PATH CREATE MASK
//   mask-if-present PATH 0 MASK
//   link PATH CREATE TARGET
//   remount-ro PATH 0
// These are for a running sandbox. The first four do nothing if their mount is already in place.
//   remask PATH 0 MASK
//   stand-in PATH 0 SIZE MODE
//   protect PATH 0
//   bind-link PATH 0 NAME   mounts a symbolic link in /.berm, itself, on a file
//   unmount PATH 0
//   append PATH 0 TEXT   to a file that the step "file" made under PATH's last name
// A MASK is "denied", or else the name of an empty file in /.berm, which is made on first use.
void run_steps(struct message *request);

// open PATH 0 [folder]: answers with an O_PATH descriptor
void open_inside(struct message *request);

// move [mount, place]: takes the mounts inside it along, and the processes that work there
void move_inside(struct message *request);

// access rw|ro|all-ro [mount]: the last also covers the mounts inside it
void set_access(struct message *request);

// A detached, writable clone of a folder inside, without the mounts in it.
int clone_writable(int folder);

// overlay PATH CREATE LOWER UPPER WORK
void mount_overlay(struct message *request);

// review-overlay FOLDER UPPER WORK: later "held" binds see the host's folder through this overlay
void mount_review_overlay(struct message *request);

// root-overlay FOLDER: later binds see the host's folder through a read-only overlay
void mount_root_overlay(struct message *request);

// layers PATH SIZE MODE SECONDS NANOSECONDS LOWER...: makes an overlay whose upper layer is a
// tmpfs. The step "tmpfs" for PATH then attaches it, in place of an empty one. The first LOWER is
// the top.
void prepare_layers(struct message *request);

// resize PATH SIZE: of that upper layer
void resize_upper(struct message *request);

// evict: drops those overlays' unused dentries
void evict_dentries(struct message *request);

// The tmpfs folder that holds what was written at a path inside: the upper layer, if there is one.
int open_written_files(const char *path);

// Mounts the whole view but /proc and /dev on a folder, in the private copy of the host's mounts.
bool expose_view(const char *folder);
