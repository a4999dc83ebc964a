// Hard links. A file that also has a name outside the gated roots, as in a package store, gets an
// inode of its own before it is changed. Links that the sandbox made itself stay links.
#pragma once

#include "gate_place.h"

// For a file that is about to gain a name, and for the place of one that is about to lose one.
void note_link(const struct stat *file);
void note_unlink(struct place *place);

// Returns zero, an errno or AGAIN. If it makes a copy, it returns with the names locked
// exclusively, and the place is the copy's.
int leave_shared_inode(struct place *place);
