#include "calls.h"

#include "common/fd.h"
#include "journal/journal.h"
#include "links.h"

#include <string.h>
#include <sys/xattr.h>

static int set_attribute(const struct file_call *request, const char *path) {
  char name[XATTR_NAME_MAX + 1], content[XATTR_SIZE_MAX];
  const uint64_t *values = request->value;
  int error = read_caller_string(request->call, values[0], name, sizeof name);
  if (error != 0) {
    return error == ENAMETOOLONG ? ERANGE : error;
  }
  if (request->operation == REMOVE_ATTRIBUTE) {
    return errno_of(removexattr(path, name));
  }
  error = values[2] > sizeof content
              ? E2BIG
              : read_caller_bytes(request->call, values[1], content, values[2]);
  return error != 0 ? error : errno_of(setxattr(path, name, content, values[2], (int)values[3]));
}

int set_metadata(const struct file_call *request, int file) {
  const uint64_t *values = request->value;
  struct fd_path path = fd_path(file); // which leads to a link itself, and no further
  switch (request->operation) {
  case SET_MODE:
    return errno_of(chmod(path.text, (mode_t)values[0]));
  case SET_OWNER:
    return errno_of(fchownat(file, "", (uid_t)values[0], (gid_t)values[1], AT_EMPTY_PATH));
  case TRUNCATE: {
    SCOPED int fd = open(path.text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0                ? truncate_open_file(fd, &request->target.place, (off_t)values[0])
           : errno == EWOULDBLOCK ? LEASED
                                  : errno;
  }
  case SET_TIMES:
    return errno_of(utimensat(AT_FDCWD, path.text, request->times, 0));
  default:
    return set_attribute(request, path.text);
  }
}

// Git touches a pack that is hard-linked from a clone. That is not worth copying the pack.
static bool needs_own_inode(const struct file_call *request) {
  const struct stat *status = &request->target.place.status;
  const uint64_t *values = request->value;
  if (status->st_uid != geteuid() && request->operation != TRUNCATE) {
    return false; // the kernel refuses the change, and would not refuse it on a copy
  }
  switch (request->operation) {
  case SET_TIMES:
    return strstr(request->target.place.path, "/objects/") == NULL;
  case TRUNCATE: {
    SCOPED int file = open_place(&request->target.place);
    return access(fd_path(file).text, W_OK) == 0;
  }
  case SET_MODE:
    return (values[0] & 07777) != (status->st_mode & 07777);
  case SET_OWNER:
    return (gid_t)values[1] != (gid_t)-1 && (gid_t)values[1] != status->st_gid;
  default:
    return true;
  }
}

static int set_at_place(struct file_call *request) {
  SCOPED int file = open_place(&request->target.place);
  return file < 0 ? -file : set_metadata(request, file);
}

int change_metadata(struct file_call *request) {
  struct place *place = &request->target.place;
  mode_t type = place->status.st_mode & S_IFMT;
  if (type == 0 || (place->slash && type != S_IFDIR)) {
    return type == 0 ? ENOENT : ENOTDIR;
  }
  if (type != S_IFREG && request->operation == TRUNCATE) {
    return type == S_IFDIR ? EISDIR : EINVAL;
  }
  if (type == S_IFLNK && request->operation == SET_MODE) {
    return EOPNOTSUPP;
  }
  int error = needs_own_inode(request) ? break_hard_link(place) : 0;
  return error != 0 ? error
         : request->operation == TRUNCATE
             ? record_write(request, request->value[0] == 0, set_at_place)
             : record_metadata_change(request, set_at_place);
}
