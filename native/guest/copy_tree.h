// Reaches the entries of a tree that a sandbox has written. No link is followed, and a folder that
// is closed to its owner is opened for as long as it is in use.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct entered {
  int fd;
  mode_t mode;
};

// The descriptor is negative after a failure.
struct entered enter_folder(int parent, const char *name);

// Restores the folder's mode, and closes it.
void leave_folder(struct entered folder);

// Returns the folder that holds an absolute path beneath the root, or -1. The folders on the way
// stay open for the next call, and the path "/" closes them all.
int enter_parent(int root, const char *path);

// Opens a regular file for reading, whatever its mode.
int open_despite_mode(int parent, const char *name, mode_t mode);

// Also succeeds if nothing is there.
bool remove_tree(int parent, const char *name);
