#include "caller.h"

#include "common/fd.h"
#include "gate.h"
#include "lock.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

enum { PAUSE_MICROSECONDS = 1000, RESTART_IF_ASKED = 512 /* the kernel's ERESTARTSYS */ };

// The last caller's files in /proc. They fail once it has exited, even if its id is reused.
static _Thread_local struct {
  pid_t thread;
  int folder, status;
} caller = {0, -1, -1};

void close_caller_files(void) {
  close_fd(&caller.folder);
  close_fd(&caller.status);
  caller.folder = caller.status = -1;
  caller.thread = 0;
}

static int open_of_caller(const struct call *call, const char *name, int flags) {
  int fd = caller.thread == call->thread ? openat(caller.folder, name, flags) : -1;
  if (fd < 0) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", call->thread);
    close_caller_files();
    caller.folder = open(path, AS_FOLDER);
    if (caller.folder < 0 || !is_pending(call)) {
      return -EINTR;
    }
    caller.thread = call->thread;
    fd = openat(caller.folder, name, flags);
  }
  return fd < 0 ? -errno : fd;
}

// The process's umask before the gate cleared it, or -1 if threads have their own.
static int shared_umask = -1;

void detect_shared_umask(void) {
  if (unshare(CLONE_FS) < 0) {
    shared_umask = (int)umask(0);
  }
}

bool unshare_umask(void) { return shared_umask >= 0 || unshare(CLONE_FS) == 0; }

void restore_umask(void) {
  if (shared_umask >= 0) {
    umask((mode_t)shared_umask);
  }
}

int apply_caller_umask(const struct call *call, int folder, uint64_t *mode) {
  char text[160]; // the field follows the program's name, in which a line break is escaped
  ssize_t length =
      caller.thread == call->thread ? pread(caller.status, text, sizeof text - 1, 0) : -1;
  if (length < 0) {
    int status = open_of_caller(call, "status", O_RDONLY | O_CLOEXEC);
    close_fd(&caller.status);
    caller.status = status;
    length = pread(status, text, sizeof text - 1, 0);
  }
  text[length > 0 ? length : 0] = 0;
  const char *field = strstr(text, "\nUmask:");
  if (field == NULL) {
    return EINTR;
  }
  mode_t mask = (mode_t)strtol(field + strlen("\nUmask:"), NULL, 8);
  if (shared_umask < 0) {
    umask(mask);
  } else if (getxattr(fd_path(folder).text, "system.posix_acl_default", NULL, 0) <= 0) {
    *mode &= ~(uint64_t)mask; // the kernel ignores the umask under a default ACL
  }
  return 0;
}

int open_caller_fd(const struct call *call, int fd, int flags) {
  char name[24];
  snprintf(name, sizeof name, "fd/%d", fd);
  int file = open_of_caller(call, fd == AT_FDCWD ? "cwd" : name, O_PATH | O_CLOEXEC | flags);
  return file == -ENOENT ? -EBADF : file;
}

bool is_o_path(int fd) {
  char name[24];
  struct stat link;
  snprintf(name, sizeof name, "fd/%d", fd);
  return fstatat(caller.folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
         !(link.st_mode & (S_IRUSR | S_IWUSR));
}

// The kernel wakes the main thread for a signal to the process, unless that thread blocks it.
static bool has_signal(const struct call *call) {
  bool is_main = caller_pid(call) == call->thread;
  long pending = caller_field(call, "status", "\nSigPnd:\t0000", 16) |
                 (is_main ? caller_field(call, "status", "\nShdPnd:\t0000", 16) : 0);
  return pending > 0 && (pending & ~caller_field(call, "status", "\nSigBlk:\t0000", 16)) != 0;
}

// Once the gate has received a call, only a fatal signal interrupts it, so the gate returns
// ERESTARTSYS itself. The kernel handles that only in a thread that it has woken for a signal.
// Hence the two checks: a signal that another thread takes meanwhile must not count.
int sleep_before_retry(const struct call *call) {
  unlock_names();
  start_successor();
  bool had_signal = has_signal(call);
  usleep(PAUSE_MICROSECONDS);
  return !is_pending(call) || (had_signal && has_signal(call)) ? RESTART_IF_ASKED : 0;
}
