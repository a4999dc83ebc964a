// An unprivileged overlayfs answers EXDEV to the rename of a folder from its lower layer. A copy-up
// replaces the folder with an equal one that is wholly in the upper layer, and so can be renamed.
#pragma once

#include <stdbool.h>

// Returns 0 or an errno. After a failure, or a pending SIGTERM, every entry is back in its place.
int copy_up_in_place(int parent, const char *name);

// Opens a folder with O_PATH. Fails for a symbolic link, and with EXDEV for a mount point.
int open_subfolder(int parent, const char *name);

// Whether a folder is known to have entries.
bool has_entries(int folder);
