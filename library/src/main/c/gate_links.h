// Hard links. A file that also has a name outside the gated roots, as in a package store, gets an
// inode of its own before it is changed. Links that the sandbox made itself stay links.
#pragma once

#include "gate_place.h"

// For a file that has gained or lost a name. A loss matters only if the sandbox has made links.
void note_link(const struct place *source, const struct place *target, int file);
void note_unlink(const struct stat *before);
bool has_own_links(void);

// Returns zero, an errno, AGAIN or LEASED. If it makes a copy, it returns with the names locked
// exclusively, and the place is the copy's.
int leave_shared_inode(struct place *place);
