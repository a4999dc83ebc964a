// What the supervisor has told the gate of paths, as pairs of a kind and a text:
//   gated ROOT    the project or a write grant
//   plain ROOT    the sandbox's own, but above the user's files, so that Landlock cannot grant it
//   free ROOT     the sandbox's own, and granted by Landlock
//   device PATH   granted by Landlock, but no root: its modes are not the sandbox's to change
//   read-only PATH  a mount in which nothing may change, even if its flags allow that
//   journal PATH  where Landlock lets the gate save old versions, which it must do for no caller
// Beneath a gated root, the supervisor is asked about:
//   path PATH     this path, and those above and beneath it
//   name GLOB     a path with such a name in it
//   leaf GLOB     a path that ends in such a name
//   git NAME      a path with this name in it, in a folder that also has a HEAD
//   exempt A/B    but these two names in a row count for nothing
// Case is ignored there, since the folder may ignore it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum zone { OUTSIDE, FREE, PLAIN, GATED };

struct path_class {
  enum zone zone;
  bool judged;
  size_t git_folder; // the length of the innermost folder that a "git" row was found in, or zero
  int error;         // why that could not be told
  bool read_only;    // the zone is OUTSIDE, by such a row
};

bool replace_table(char **word, size_t words);
struct path_class look_up(const char *path);

// Without one, nobody answers at the supervisor's socket.
bool has_a_gated_root(void);

// Whether an open file is in a gated root's mount, whatever path leads there now.
bool is_in_a_gated_mount(int fd);

// The first table's gated roots count by themselves, and those of later tables only through this.
bool add_gated_mount(int fd);

// Whether a gated root or a read-only mount is at or beneath a path.
bool is_above_a_grant(const char *path);
bool is_judged_name(const char *name);

// Whether a file is in a mount of the sandbox's. A standard stream is in one of the host's, where
// its path means another file.
bool is_in_an_own_mount(int fd);

// The free roots and the devices, and then NULL. Only for use before any thread runs.
const char *free_root(size_t index);
