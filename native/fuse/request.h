// berm-fuse serves the sandbox's files to its container engine, on the kernel's FUSE protocol. It
// is an ordinary confined command, so the mounts, Landlock and the gate decide what it can do.
//
// Its standard input is the /dev/fuse descriptor of a mount with allow_other and without
// default_permissions. The gate writes its notices about held files to its standard error.
#pragma once

#include <linux/fuse.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_DATA = 256 << 10 }; // of one read or write

struct request {
  const struct fuse_in_header *header;
  struct node *node;
  const void *in;      // the opcode's structure
  const char *name[2]; // the strings that follow it
  const char *data;    // and the bytes that follow those
  size_t data_size;
  char *out; // has room for MAX_DATA
  size_t out_size;
};

// Each returns zero or an errno. These pass a system call's result on, with any bytes in `out`.
typedef int handler(struct request *);
int reply_with(struct request *request, const void *bytes, size_t size);
int reply_with_length(struct request *request, long length);

// Answers one message from the kernel.
void answer_request(const struct fuse_in_header *header, char *out);

// Makes the kernel write back and drop the pages that it has cached of the request's file.
void invalidate_pages(const struct request *request);
