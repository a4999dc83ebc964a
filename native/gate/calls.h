// The gated system calls, in one form for all their variants.
#pragma once

#include "place.h"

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
  // Landlock does not cover the rest, so the gate never lets the kernel continue them.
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
  int error; // in reading the path, which the kernel reports only when it comes to use it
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
  bool watched; // the supervisor wants to hear when the opened file is closed
  int opened;   // the gate's own descriptor, between an open and its answer
  int result;   // of a call whose outcome is zero: the descriptor that an open has added
};

static inline bool has_source(const struct file_call *request) {
  return request->operation == RENAME || request->operation == LINK;
}

// Returns the call's outcome.
int handle_gated_call(const struct call *call, int number);

// Copies a call's arguments. Returns zero or its outcome.
int read_file_call(const struct call *call, int number, struct file_call *request);

// These make the call at its places, whose names are locked, and return its outcome.
int open_file(struct file_call *request);
int change_entry(struct file_call *request);
int change_metadata(struct file_call *request);

// Whether the call is a rename or a link that may be made outside Landlock; see common/reparent.h.
bool may_reparent(const struct file_call *request);

// Releases the name lock first if the file is large.
int truncate_open_file(int fd, const struct place *place, off_t length);

// Changes an open file's metadata, wherever it is.
int set_metadata(const struct file_call *request, int file);

// Outcomes after which the gate retries the call: a name has changed since it was resolved, or
// another process has been asked to give up its lease on the file.
enum { AGAIN = -4, LEASED = -5 };
