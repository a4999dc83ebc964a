// Extended attributes, in the "user" namespace only: the others hold ids or privileges, which mean
// something else in a container.
#include "handlers.h"
#include "nodes.h"

#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

static bool is_served(const char *name) { return strncmp(name, "user.", strlen("user.")) == 0; }

static ssize_t list_served(const char *path, char *names) {
  ssize_t size = listxattr(path, names, XATTR_LIST_MAX), kept = 0;
  for (ssize_t at = 0, length; at < size; at += length) {
    length = (ssize_t)strlen(names + at) + 1;
    if (is_served(names + at)) {
      memmove(names + kept, names + at, (size_t)length);
      kept += length;
    }
  }
  return size < 0 ? size : kept;
}

// Without a name, lists the names. With a size of zero, the caller asks only for the size.
int get_xattr(struct request *request) {
  const struct fuse_getxattr_in *in = request->in;
  const char *name = request->name[0];
  DISCARDED int file = name == NULL || is_served(name) ? resolve(request->node) : -EOPNOTSUPP;
  if (file < 0) {
    return -file;
  }
  ssize_t size = name == NULL ? list_served(fd_path(file).text, request->out)
                              : getxattr(fd_path(file).text, name, request->out, XATTR_SIZE_MAX);
  struct fuse_getxattr_out out = {.size = (uint32_t)size};
  return size >= 0 && in->size == 0 ? reply_with(request, &out, sizeof out)
         : size > in->size          ? ERANGE
                                    : reply_with_length(request, size);
}

int set_xattr(struct request *request) {
  const struct fuse_setxattr_in *in = request->in;
  DISCARDED int file = is_served(request->name[0]) ? resolve(request->node) : -EOPNOTSUPP;
  return file < 0 ? -file
                  : errno_of(setxattr(fd_path(file).text, request->name[0], request->data,
                                      request->data_size, (int)in->flags));
}

int remove_xattr(struct request *request) {
  DISCARDED int file = is_served(request->name[0]) ? resolve(request->node) : -EOPNOTSUPP;
  return file < 0 ? -file : errno_of(removexattr(fd_path(file).text, request->name[0]));
}
