// Resolves a caller's path as the kernel would for the caller's own system call.
#pragma once

#include "common/seccomp_notify.h"
#include "table.h"

#include <limits.h>
#include <sys/stat.h>

enum lookup {
  NAME_ONLY, // a name to make, move or remove, which need not be looked at
  NO_FOLLOW, // the file at a name, or the link
  FOLLOW,
  FOLDER, // a folder on the way, which is entered
};

// A name in an open folder, or else an open file. The descriptors have O_PATH.
struct place {
  int folder, file;
  char name[NAME_MAX + 2];
  bool slash;         // the caller's path ended in one
  bool unlinked;      // the open file no longer has the name that it was opened by
  bool deep;          // it has no path that the supervisor could use
  struct stat status; // its mode is zero if nothing is there, or nothing was looked at
  char path[PATH_MAX + NAME_MAX + 2];
  struct path_class path_class;
};

// These return zero or an errno. PROCEED means another process's folder in /proc, which the gate
// must not enter for the caller. Call close_place whatever the result.
int find_named(const struct call *call, int start, const char *text, enum lookup lookup,
               uint64_t resolve, struct place *place);
int find_open(const struct call *call, int fd, struct place *place);
void clear_place(struct place *place);
void close_place(struct place *place);

// Turns an open file's place into its folder and name.
int find_name(struct place *place);

// Whether the name is ".", "..", or too long for any file to have.
bool has_no_own_name(const struct place *place);

// Refreshes the status. Returns zero or an errno.
int inspect(struct place *place);

// The name for a call that never follows it, with the caller's final slash.
struct entry_name {
  char text[NAME_MAX + 3];
};
struct entry_name entry_name(const struct place *place);

// Opens the file with O_PATH, or returns minus errno.
int open_place(const struct place *place);
