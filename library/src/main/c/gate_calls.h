// The system calls that the gate takes, in one form whatever their name, and their way through it.
#pragma once

#include "gate_place.h"

#include <fcntl.h>

enum operation {
  OPEN,
  MAKE_FOLDER,
  MAKE_NODE,
  MAKE_SYMLINK,
  UNLINK,
  REMOVE_FOLDER,
  RENAME,
  LINK,
  // Landlock does not cover the rest, so the kernel is never left to make them.
  TRUNCATE,
  SET_MODE,
  SET_OWNER,
  SET_TIMES,
  SET_ATTRIBUTE,
  REMOVE_ATTRIBUTE,
};

// A path as the caller gave it, and where it leads.
struct operand {
  int start;
  bool by_descriptor;
  enum lookup lookup;
  char text[PATH_MAX];
  struct place place;
};

struct file_call {
  const struct call *call;
  enum operation operation;
  struct operand target;
  struct operand source; // of a rename or a link; for a symbolic link, only its text
  int flags;
  uint64_t resolve;
  uint64_t value[4]; // the arguments after the path: a mode, an owner, a length and so on
  struct timespec times[2];
  bool watched; // the judge wants to hear when the opened file is closed
};

static inline bool has_source(const struct file_call *request) {
  return request->operation == RENAME || request->operation == LINK;
}

// Returns the call's outcome.
int take_gated_call(const struct call *call, int number);

// Copies a call's arguments. Returns zero or its outcome.
int read_file_call(const struct call *call, int number, struct file_call *request);

// These make the call at its places, whose names are locked, and return its outcome.
int open_file(struct file_call *request);
int change_entry(struct file_call *request);
int change_metadata(struct file_call *request);

// Changes an open file's metadata, wherever it is.
int set_metadata(const struct file_call *request, int file);

// A new outcome: the names changed while the lock was let go, so the call starts again.
enum { AGAIN = -4 };
