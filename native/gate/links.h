// Hard links. A file that also has a name outside the gated roots, as in a package store, gets an
// inode of its own before it is changed. Links that the sandbox made itself stay links.
#pragma once

#include "place.h"

// Call these when a file has gained or lost a name. A loss matters only if has_own_links.
void note_link(const struct place *source, const struct place *target, int file);
void note_unlink(const struct stat *before);
bool has_own_links(void);
bool has_other_own_names(const struct stat *status);

// Whether any process has the file open for writing. The flags are for open.
bool has_writer(const char *path, int flags);

// Whether replacing the inode would go unnoticed: the file has one name and is open nowhere, and
// its folder is writable.
bool is_replaceable(const struct place *place);
// Returns zero or an errno. The place is then the new file's.
int replace_with_empty(struct place *place);

// Returns zero, an errno, AGAIN or LEASED. If it makes a copy, it returns with the names locked
// exclusively, and the place is the copy's.
int break_hard_link(struct place *place);
