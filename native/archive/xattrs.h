// The extended attributes that an archive carries: user.* and ACLs, on Linux.
#pragma once

#include "archive.h"

// The attributes stay valid until the next call. overlayfs's own are left out, and only set OPAQUE.
void read_xattrs(int fd, struct archive_entry *entry);

// A file system without extended attributes gets none.
void write_xattrs(int fd, const struct archive_entry *entry);
