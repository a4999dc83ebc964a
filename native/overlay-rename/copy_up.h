// An unprivileged overlay cannot rename a folder that comes from its lower layer. Rebuilding puts
// an equal folder in its place that is all in the upper layer, and so can be renamed.
#pragma once

#include <stdbool.h>

// Returns 0 or an errno. After a failure, or a pending SIGTERM, every entry is back in its place.
int copy_up_in_place(int parent, const char *name);

// Opens a folder as a path. Fails for a link, and with EXDEV for a mount point.
int open_subfolder(int parent, const char *name);

// Whether a folder is known to have entries.
bool has_entries(int folder);
