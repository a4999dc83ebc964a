// Copies up the folders of a suspended rename, so that overlayfs accepts the call when it
// continues. The caller itself then renames, with its own rights and the kernel's own errors.
#pragma once

// Not a flag of renameat2's: the call is a link, and only the file at the old path is copied up.
enum { ONE_FILE = 1 << 30 };

struct rename_call {
  int old_base, new_base; // where relative paths start
  char *old_path, *new_path;
  unsigned flags;
};

// Returns 0 if the call should continue, or the errno with which it should fail. `locks` is an
// empty file that all workers share.
int prepare_rename(struct rename_call call, int locks);
