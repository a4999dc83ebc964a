#include "calls.h"

#include "common/fd.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <utime.h>

enum { NONE = -1, OPEN_HOW_SIZE = 24, MAX_OPEN_HOW_SIZE = 4096 };

// The index of the argument for each folder, each path and the flags, and of the first other value.
static const struct form {
  int number;
  enum operation operation;
  enum lookup lookup;
  int folder, path, flags, values, source_folder, source;
} FORMS[] = {
    {SYS_openat, OPEN, FOLLOW, 0, 1, 2, 3, NONE, NONE},
    {NR_OPENAT2, OPEN, FOLLOW, 0, 1, NONE, 2, NONE, NONE},
    {SYS_mkdirat, MAKE_FOLDER, NAME_ONLY, 0, 1, NONE, 2, NONE, NONE},
    {SYS_mknodat, MAKE_NODE, NAME_ONLY, 0, 1, NONE, 2, NONE, NONE},
    {SYS_symlinkat, MAKE_SYMLINK, NAME_ONLY, 1, 2, NONE, 0, NONE, 0},
    {SYS_unlinkat, UNLINK, NAME_ONLY, 0, 1, 2, 0, NONE, NONE},
    {SYS_renameat, RENAME, NAME_ONLY, 2, 3, NONE, 0, 0, 1},
    {SYS_renameat2, RENAME, NAME_ONLY, 2, 3, 4, 0, 0, 1},
    {SYS_linkat, LINK, NAME_ONLY, 2, 3, 4, 0, 0, 1},
    {SYS_truncate, TRUNCATE, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_fchmod, SET_MODE, FOLLOW, 0, NONE, NONE, 1, NONE, NONE},
    {SYS_fchmodat, SET_MODE, FOLLOW, 0, 1, NONE, 2, NONE, NONE},
    {NR_FCHMODAT2, SET_MODE, FOLLOW, 0, 1, 3, 2, NONE, NONE},
    {SYS_fchown, SET_OWNER, FOLLOW, 0, NONE, NONE, 1, NONE, NONE},
    {SYS_fchownat, SET_OWNER, FOLLOW, 0, 1, 4, 2, NONE, NONE},
    {SYS_utimensat, SET_TIMES, FOLLOW, 0, 1, 3, 2, NONE, NONE},
    {SYS_setxattr, SET_ATTRIBUTE, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_lsetxattr, SET_ATTRIBUTE, NO_FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_fsetxattr, SET_ATTRIBUTE, FOLLOW, 0, NONE, NONE, 1, NONE, NONE},
    {SYS_removexattr, REMOVE_ATTRIBUTE, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_lremovexattr, REMOVE_ATTRIBUTE, NO_FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_fremovexattr, REMOVE_ATTRIBUTE, FOLLOW, 0, NONE, NONE, 1, NONE, NONE},
#ifdef SYS_open // ARM64 has none of these
    {SYS_open, OPEN, FOLLOW, NONE, 0, 1, 2, NONE, NONE},
    {SYS_creat, OPEN, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_mkdir, MAKE_FOLDER, NAME_ONLY, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_mknod, MAKE_NODE, NAME_ONLY, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_symlink, MAKE_SYMLINK, NAME_ONLY, NONE, 1, NONE, 0, NONE, 0},
    {SYS_unlink, UNLINK, NAME_ONLY, NONE, 0, NONE, 0, NONE, NONE},
    {SYS_rmdir, REMOVE_FOLDER, NAME_ONLY, NONE, 0, NONE, 0, NONE, NONE},
    {SYS_rename, RENAME, NAME_ONLY, NONE, 1, NONE, 0, NONE, 0},
    {SYS_link, LINK, NAME_ONLY, NONE, 1, NONE, 0, NONE, 0},
    {SYS_chmod, SET_MODE, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_chown, SET_OWNER, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_lchown, SET_OWNER, NO_FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_utime, SET_TIMES, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_utimes, SET_TIMES, FOLLOW, NONE, 0, NONE, 1, NONE, NONE},
    {SYS_futimesat, SET_TIMES, FOLLOW, 0, 1, NONE, 2, NONE, NONE},
#endif
};

static int read_operand(const struct call *call, int folder, int path, struct operand *operand) {
  operand->start = folder == NONE ? AT_FDCWD : (int)call->argument[folder];
  operand->by_descriptor = path == NONE;
  operand->text[0] = 0;
  operand->error = path == NONE ? (operand->start == AT_FDCWD ? EBADF : 0)
                                : read_caller_string(call, call->argument[path], operand->text,
                                                     sizeof operand->text);
  if (operand->error != 0) {
    operand->text[0] = 0;
  }
  return operand->error;
}

// openat2 validates open_how before it looks at the path, so an empty path tests the structure.
static int read_open_how(struct file_call *request) {
  uint64_t how[MAX_OPEN_HOW_SIZE / sizeof(uint64_t)], size = request->value[1];
  if (size < OPEN_HOW_SIZE || size > sizeof how) {
    return size < OPEN_HOW_SIZE ? EINVAL : E2BIG;
  }
  int error = read_caller_bytes(request->call, request->value[0], how, size);
  if (error == 0 && syscall(NR_OPENAT2, -1, "", how, size) < 0 && errno != ENOENT) {
    error = errno;
  }
  if (error == 0) {
    request->flags = (int)how[0];
    request->value[0] = how[1];
    request->resolve = how[2];
  }
  return error;
}

static int read_open(int number, const struct form *form, struct file_call *request) {
  int error = number == NR_OPENAT2 ? read_open_how(request) : 0;
  if (form->flags == NONE && number != NR_OPENAT2) {
    request->flags = O_CREAT | O_WRONLY | O_TRUNC;
  }
  int flags = request->flags;
  if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) {
    request->target.lookup = NAME_ONLY;
  } else if (flags & O_NOFOLLOW) {
    request->target.lookup = NO_FOLLOW;
  }
  if (error == 0 && (flags & O_DIRECTORY) && !(flags & O_PATH) && openat(-1, "", flags, 0) < 0 &&
      errno == EINVAL) {
    return EINVAL;
  }
  bool changes = !(flags & O_PATH) && (flags & (O_ACCMODE | O_CREAT | O_TRUNC));
  return error != 0 ? error : changes ? 0 : PROCEED;
}

static int read_times(int number, struct file_call *request) {
  union {
    struct utimbuf seconds;
    struct timeval micro[2];
  } given;
  struct timespec *times = request->times;
  uint64_t from = request->value[0];
  times[0] = times[1] = (struct timespec){0, UTIME_NOW};
  if (from == 0 || number == SYS_utimensat) {
    return from == 0 ? 0 : read_caller_bytes(request->call, from, times, sizeof request->times);
  }
#ifdef SYS_utime
  if (number == SYS_utime) {
    int error = read_caller_bytes(request->call, from, &given, sizeof given.seconds);
    times[0] = (struct timespec){given.seconds.actime, 0};
    times[1] = (struct timespec){given.seconds.modtime, 0};
    return error;
  }
#endif
  int error = read_caller_bytes(request->call, from, &given, sizeof given.micro);
  for (size_t i = 0; error == 0 && i < 2; i++) {
    error = given.micro[i].tv_usec < 0 || given.micro[i].tv_usec >= 1000000 ? EINVAL : 0;
    times[i] = (struct timespec){given.micro[i].tv_sec, error ? 0 : given.micro[i].tv_usec * 1000};
  }
  return error;
}

static int read_flags(int number, const struct form *form, struct file_call *request) {
  int flags = request->flags;
  switch (form->operation) {
  case OPEN:
    return read_open(number, form, request);
  case UNLINK:
    request->operation = flags == AT_REMOVEDIR ? REMOVE_FOLDER : UNLINK;
    return flags & ~AT_REMOVEDIR ? EINVAL : 0;
  case RENAME:
    request->source.lookup = NAME_ONLY;
    return syscall(SYS_renameat2, -1, "", -1, "", flags) < 0 && errno == EINVAL ? EINVAL : 0;
  case LINK:
    request->source.lookup = flags & AT_SYMLINK_FOLLOW ? FOLLOW : NO_FOLLOW;
    return flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) ? EINVAL : 0;
  case MAKE_NODE:
    syscall(SYS_mknodat, -1, "", request->value[0], request->value[1]);
    return errno == ENOENT ? 0 : errno;
  case TRUNCATE:
    return (int64_t)request->value[0] < 0 ? EINVAL : 0;
  default: {
    if (number == NR_FCHMODAT2 && syscall(NR_FCHMODAT2, -1, "", 0, 0) < 0 && errno == ENOSYS) {
      return ENOSYS; // before Linux 6.6
    }
    if (flags & AT_SYMLINK_NOFOLLOW) {
      request->target.lookup = NO_FOLLOW;
    }
    int error = form->operation == SET_TIMES ? read_times(number, request) : 0;
    return error == 0 && (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) ? EINVAL : error;
  }
  }
}

int read_file_call(const struct call *call, int number, struct file_call *request) {
  const struct form *form = FORMS, *end = FORMS + sizeof FORMS / sizeof *FORMS;
  while (form < end && form->number != number) {
    form++;
  }
  request->operation = form == end ? SET_MODE : form->operation;
  if (form == end) {
    return ENOSYS;
  }
  request->call = call;
  request->flags = form->flags == NONE ? 0 : (int)call->argument[form->flags];
  request->resolve = 0;
  request->watched = false;
  request->target.lookup = form->lookup;
  for (int i = 0; i < 4; i++) {
    request->value[i] = form->values + i < 6 ? call->argument[form->values + i] : 0;
  }
  int error = read_flags(number, form, request), path = form->path;
  if (form->operation == SET_TIMES && form->folder != NONE && call->argument[path] == 0 &&
      (int)call->argument[form->folder] != AT_FDCWD) {
    path = NONE; // futimens
    error = error == 0 && request->flags != 0 ? EINVAL : error;
  }
  request->source.text[0] = 0;
  if (error == 0 && form->source != NONE) {
    error = read_operand(call, form->source_folder, form->source, &request->source);
  }
  if (error == 0) {
    error = read_operand(call, form->folder, path, &request->target);
    error = has_source(request) && (error == EFAULT || error == ENAMETOOLONG) ? 0 : error;
  }
  const char *text = request->target.text;
  if (error == 0 && form->operation == OPEN && (request->flags & O_CREAT) && *text != 0 &&
      text[strlen(text) - 1] == '/') {
    request->target.lookup = NAME_ONLY; // refused whatever is there
  }
  struct operand *named = form->operation == LINK ? &request->source : &request->target;
  if (error == 0 && form->operation >= LINK && (request->flags & AT_EMPTY_PATH)) {
    named->by_descriptor |= named->text[0] == 0;
  }
  return error == 0 && form->operation == MAKE_SYMLINK && request->source.text[0] == 0 ? ENOENT
                                                                                       : error;
}
