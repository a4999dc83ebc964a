#include "xattrs.h"

#ifdef __APPLE__
void read_xattrs(int fd, struct archive_entry *entry) { (void)fd, (void)entry; }

void write_xattrs(int fd, const struct archive_entry *entry) { (void)fd, (void)entry; }
#else

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/xattr.h>

enum { MAX_LIST = 1 << 16, MAX_VALUE = 1 << 16 };

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_carried(const char *name) {
  return (starts_with(name, "user.") && !starts_with(name, "user.overlay.")) ||
         starts_with(name, "system.posix_acl_");
}

void read_xattrs(int fd, struct archive_entry *entry) {
  static char names[MAX_LIST], value[MAX_VALUE];
  static unsigned char all[MAX_XATTRS];
  entry->xattrs = all;
  // The kernel allocates a buffer of the given size, so first ask whether there are any.
  ssize_t length = flistxattr(fd, NULL, 0);
  length = length > 0 ? flistxattr(fd, names, sizeof names) : length;
  must(length >= 0 || errno == ENOTSUP, entry->name);
  for (const char *name = names; name < names + length; name += strlen(name) + 1) {
    if (strcmp(name, "user.overlay.opaque") == 0) {
      entry->flags |= fgetxattr(fd, name, value, 1) == 1 && value[0] == 'y' ? OPAQUE : 0;
    } else if (is_carried(name)) {
      ssize_t size = fgetxattr(fd, name, value, sizeof value);
      must(size >= 0, entry->name);
      size_t named = strlen(name) + 1, whole = named + 4 + (size_t)size;
      errno = E2BIG;
      must(whole <= sizeof all - entry->xattrs_size, entry->name);
      unsigned char *at = all + entry->xattrs_size;
      memcpy(at, name, named);
      memcpy(at + named, &(uint32_t){htonl((uint32_t)size)}, 4);
      memcpy(at + named + 4, value, (size_t)size);
      entry->xattrs_size += whole;
    }
  }
}

// An ACL may take away the right to write, which setting a user.* attribute needs.
static void write_matching(int fd, const struct archive_entry *entry, const char *prefix) {
  for (size_t at = 0; at < entry->xattrs_size;) {
    const char *name = (const char *)entry->xattrs + at;
    uint32_t size;
    at += strnlen(name, entry->xattrs_size - at) + 1 + 4;
    errno = EPROTO;
    must(at <= entry->xattrs_size, entry->name);
    memcpy(&size, entry->xattrs + at - 4, 4);
    size = ntohl(size);
    must(size <= entry->xattrs_size - at, entry->name);
    if (starts_with(name, prefix)) {
      must(fsetxattr(fd, name, entry->xattrs + at, size, 0) == 0 || errno == ENOTSUP, entry->name);
    }
    at += size;
  }
}

void write_xattrs(int fd, const struct archive_entry *entry) {
  write_matching(fd, entry, "user.");
  write_matching(fd, entry, "system.");
}
#endif
