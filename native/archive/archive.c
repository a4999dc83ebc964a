#include "archive.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const ROOT_NAMES[ROOTS] = {"home", "tmp", "var-tmp"};

void must(bool ok, const char *name) {
  if (!ok) {
    int error = errno;
    fprintf(stderr, "%s: %s", name, strerror(error));
    exit(error);
  }
}

void put_bytes(const void *bytes, size_t size) {
  must(size == 0 || fwrite(bytes, size, 1, stdout) == 1, "the archive");
}

void put_number(uint64_t value, size_t size) {
  unsigned char bytes[8];
  for (size_t i = size; i-- > 0; value >>= 8) {
    bytes[i] = (unsigned char)value;
  }
  put_bytes(bytes, size);
}

void put_entry(const struct archive_entry *entry) {
  put_number((uint32_t)entry->depth, 4);
  put_number(entry->mode, 4);
  put_number(entry->flags, 4);
  put_number((uint64_t)entry->seconds, 8);
  put_number(entry->nanoseconds, 4);
  put_number(entry->size, 8);
  put_number(entry->link, 8);
  put_number(entry->checksum, 8);
  put_number(strlen(entry->name), 4);
  put_number(strlen(entry->target), 4);
  put_number(entry->xattrs_size, 4);
  put_bytes(entry->name, strlen(entry->name));
  put_bytes(entry->target, strlen(entry->target));
  put_bytes(entry->xattrs, entry->xattrs_size);
}

void get_bytes(void *bytes, size_t size) {
  errno = EPIPE;
  must(size == 0 || fread(bytes, size, 1, stdin) == 1, "the archive");
}

uint64_t get_number(size_t size) {
  unsigned char bytes[8];
  get_bytes(bytes, size);
  uint64_t value = 0;
  for (size_t i = 0; i < size; i++) {
    value = value << 8 | bytes[i];
  }
  return value;
}

static void get_text(char *text, size_t room, size_t length) {
  errno = ENAMETOOLONG;
  must(length < room, "the archive");
  get_bytes(text, length);
  text[length] = 0;
}

bool get_entry(struct archive_entry *entry) {
  entry->depth = (int32_t)get_number(4);
  if (entry->depth == END) {
    return false;
  }
  entry->mode = (uint32_t)get_number(4);
  entry->flags = (uint32_t)get_number(4);
  entry->seconds = (int64_t)get_number(8);
  entry->nanoseconds = (uint32_t)get_number(4);
  entry->size = get_number(8);
  entry->link = get_number(8);
  entry->checksum = get_number(8);
  size_t name = get_number(4), target = get_number(4);
  entry->xattrs_size = get_number(4);
  get_text(entry->name, sizeof entry->name, name);
  get_text(entry->target, sizeof entry->target, target);
  must((entry->xattrs = malloc(entry->xattrs_size + 1)) != NULL, entry->name);
  get_bytes(entry->xattrs, entry->xattrs_size);
  return true;
}
