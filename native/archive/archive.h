// A hosted sandbox's own files as a stream, on standard input and output. ArchiveEntry.java is the
// other end. A failure is a message on standard error, with errno as the exit status.
//
// Numbers are big-endian. Entries come in preorder, each folder's sorted by name, and the depth END
// follows the last. An entry is its header, name, link target and extended attributes. A regular
// file's extents follow, unless it is a LATER_NAME: each is an offset of 8 bytes, a length of 4 and
// the data. The last has no data, and the checksum of what was sent in place of the offset.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { ROOTS = 3, END = -1, MAX_EXTENT = 1 << 16, MAX_XATTRS = 1 << 20 };
enum { OPAQUE = 1, SPARSE = 2, LATER_NAME = 4 };

struct archive_entry {
  int32_t depth;
  uint32_t mode, flags, nanoseconds;
  int64_t seconds;
  uint64_t size;
  uint64_t link; // shared by the names of one inode, and 0 for an inode with one name
  uint64_t checksum;
  char name[1024], target[4096];
  // Each attribute is its name, a NUL, its value's length in 4 bytes and the value.
  unsigned char *xattrs;
  size_t xattrs_size;
};

// "home", "tmp" and "var-tmp": the names of the entries at depth 0.
extern const char *const ROOT_NAMES[ROOTS];

// Ends the program unless a call has succeeded.
void must(bool ok, const char *name);

void put_bytes(const void *bytes, size_t size);
void put_number(uint64_t value, size_t size);
void put_entry(const struct archive_entry *entry);

void get_bytes(void *bytes, size_t size);
uint64_t get_number(size_t size);
// Returns false at the end. The caller frees the attributes.
bool get_entry(struct archive_entry *entry);
