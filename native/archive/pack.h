// Writes an archive. After the entry of a file larger than MAX_EXTENT, it reads one byte, and sends
// the extents only if that is not 0. No link is followed. Both functions end the process.
#pragma once

#include "archive.h"

// As a command inside. Takes each root's path, or "-" for none, and then the mount points in the
// roots, which are left out. What is closed to its owner is opened for a moment with chmod.
_Noreturn void pack_inside(char **paths);

// From outside, with CAP_DAC_OVERRIDE. Takes each root's descriptor, or -1. It changes nothing, and
// never leaves a root's file system. Without `contents` there are no checksums and no extents.
_Noreturn void pack_outside(const int root[ROOTS], bool contents);
