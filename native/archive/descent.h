// The folders from a root down to the one in use. Any depth takes a bounded number of descriptors.
#pragma once

#include <stddef.h>

size_t descent_depth(void);

// The innermost folder, and the state that was entered with it.
int descent_folder(void);
void *descent_state(void);

// Takes the descriptor of a folder in the innermost one.
void descend(int folder, void *state);

// Leaves the innermost folder, and returns its descriptor for the caller to close. Returns -1 if a
// rename has taken the folder away from its parent.
int ascend(void);
