#include "guard_files.h"

#include "channel.h"
#include "kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

enum change { MODE, OWNER, SECONDS, MICROSECONDS, NANOSECONDS, SET, REMOVE, LENGTH };
enum { NONE = -1 };

// Which arguments are the descriptor, the path and the flags, and where the values begin.
static const struct form {
  const char *name;
  enum change change;
  int fd, path, flags, values;
  bool follows;
} FORMS[] = {
    {"chmod", MODE, NONE, 0, NONE, 1, true},
    {"fchmod", MODE, 0, NONE, NONE, 1, true},
    {"fchmodat", MODE, 0, 1, NONE, 2, true},
    {"fchmodat2", MODE, 0, 1, 3, 2, true},
    {"chown", OWNER, NONE, 0, NONE, 1, true},
    {"lchown", OWNER, NONE, 0, NONE, 1, false},
    {"fchown", OWNER, 0, NONE, NONE, 1, true},
    {"fchownat", OWNER, 0, 1, 4, 2, true},
    {"utime", SECONDS, NONE, 0, NONE, 1, true},
    {"utimes", MICROSECONDS, NONE, 0, NONE, 1, true},
    {"futimesat", MICROSECONDS, 0, 1, NONE, 2, true},
    {"utimensat", NANOSECONDS, 0, 1, 3, 2, true},
    {"setxattr", SET, NONE, 0, NONE, 1, true},
    {"lsetxattr", SET, NONE, 0, NONE, 1, false},
    {"fsetxattr", SET, 0, NONE, NONE, 1, true},
    {"removexattr", REMOVE, NONE, 0, NONE, 1, true},
    {"lremovexattr", REMOVE, NONE, 0, NONE, 1, false},
    {"fremovexattr", REMOVE, 0, NONE, NONE, 1, true},
    {"truncate", LENGTH, NONE, 0, NONE, 1, true},
    {0},
};

static char **writable;
static size_t writables;

bool allow_changes(const char *path) {
  char *copy = strdup(path);
  char **more = copy == NULL ? NULL : realloc(writable, (writables + 1) * sizeof *more);
  if (more != NULL) {
    writable = more;
    writable[writables++] = copy;
  }
  return check(more == NULL ? -1 : 0, "remember a writable path");
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// No rename or link can bring a file from elsewhere to such a path: Landlock refuses both.
static bool may_change(int file, const struct stat *status) {
  char path[PATH_MAX + 1] = {0};
  if (readlink(name_of(file).text, path, PATH_MAX) < 0) {
    return false;
  }
  for (size_t i = 0; i < writables; i++) {
    if (starts_with(path, writable[i]) && strchr("/", path[strlen(writable[i])]) != NULL) {
      return true;
    }
  }
  return starts_with(path, "pipe:") || starts_with(path, "socket:") ||
         (starts_with(path, "/memfd:") && status->st_nlink == 0);
}

static bool sets_times(const struct form *form) {
  return form->change == SECONDS || form->change == MICROSECONDS || form->change == NANOSECONDS;
}

static int open_subject(const struct call *call, const struct form *form) {
  int fd = form->fd == NONE ? AT_FDCWD : (int)call->argument[form->fd];
  int flags = form->flags == NONE ? 0 : (int)call->argument[form->flags];
  if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) {
    return -EINVAL;
  }
  if (form->path == NONE || (sets_times(form) && fd != AT_FDCWD && !call->argument[form->path])) {
    return open_descriptor(call, fd);
  }
  char text[PATH_MAX];
  int error = copy_text(call, call->argument[form->path], text, sizeof text);
  if (error != 0 || (*text == 0 && !(flags & AT_EMPTY_PATH))) {
    return error != 0 ? -error : -ENOENT;
  }
  return open_named(call, fd, text, form->follows && !(flags & AT_SYMLINK_NOFOLLOW));
}

static int set_times(const struct call *call, enum change unit, const char *path, uint64_t from) {
  union {
    struct utimbuf seconds;
    struct timeval micro[2];
    struct timespec nano[2];
  } times;
  if (from == 0) {
    return outcome_of(utimensat(AT_FDCWD, path, NULL, 0));
  }
  int error = copy_bytes(call, from, &times, unit == SECONDS ? sizeof times.seconds : sizeof times);
  if (error != 0) {
    return error;
  }
  if (unit == NANOSECONDS) {
    return outcome_of(utimensat(AT_FDCWD, path, times.nano, 0));
  }
  return outcome_of(unit == SECONDS ? utime(path, &times.seconds) : utimes(path, times.micro));
}

static int set_attribute(const struct call *call, bool set, const char *path,
                         const uint64_t *values) {
  static char name[XATTR_NAME_MAX + 1], content[XATTR_SIZE_MAX];
  int error = copy_text(call, values[0], name, sizeof name);
  if (error != 0) {
    return error == ENAMETOOLONG ? ERANGE : error;
  }
  if (!set) {
    return outcome_of(removexattr(path, name));
  }
  error = values[2] > sizeof content ? E2BIG : copy_bytes(call, values[1], content, values[2]);
  return error != 0 ? error : outcome_of(setxattr(path, name, content, values[2], (int)values[3]));
}

static int make_change(const struct call *call, const struct form *form) {
  SCOPED int file = open_subject(call, form);
  struct stat status;
  if (file < 0 || fstat(file, &status) < 0) {
    return file < 0 ? -file : errno;
  }
  const uint64_t *values = call->argument + form->values;
  if (!may_change(file, &status)) {
    return sets_times(form) && S_ISCHR(status.st_mode) ? 0 : EACCES; // scripts touch /dev/null
  }
  struct own_name path = name_of(file); // which leads to a link itself, and no further
  switch (form->change) {
  case MODE:
    return S_ISLNK(status.st_mode) ? EOPNOTSUPP : outcome_of(chmod(path.text, (mode_t)values[0]));
  case OWNER:
    return outcome_of(fchownat(file, "", (uid_t)values[0], (gid_t)values[1], AT_EMPTY_PATH));
  case LENGTH:
    return outcome_of(truncate(path.text, (off_t)values[0]));
  case SET:
  case REMOVE:
    return set_attribute(call, form->change == SET, path.text, values);
  default:
    return set_times(call, form->change, path.text, values[0]);
  }
}

int take_file_call(const struct call *call) {
  for (const struct form *form = FORMS; form->name != NULL; form++) {
    if (is_call(call, form->name)) {
      return make_change(call, form);
    }
  }
  return NOT_MINE;
}
