// Gets the folders of a waiting rename ready, so that the overlay accepts the call when it goes on.
// The caller itself then renames, with its own rights and the kernel's own errors.
#pragma once

struct rename_call {
  int old_base, new_base; // where relative paths start
  char *old_path, *new_path;
  unsigned flags;
};

// Returns 0 if the call should go on, or the errno with which it should fail. `locks` is an empty
// file that all processes which do this share.
int prepare_rename(struct rename_call call, int locks);
