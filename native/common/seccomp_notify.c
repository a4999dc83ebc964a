#include "seccomp_notify.h"

#include "fd.h"
#include "process.h"

#include <ctype.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { SMALLEST_PAGE = 4096, ID_VALID = 0x40082102, ADD_DESCRIPTOR = 0x40182103, CONTINUE = 1 };
enum { AT_NUMBER = 1, AND_ANSWER = 2 };
enum { NEW_LISTENER = 1 << 3, WAIT_KILLABLE_RECV = 1 << 5 };

static int set_filter(unsigned flags, const struct sock_fprog *filter) {
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
}

int create_listener(const struct sock_fprog *filter) {
  int listener = set_filter(NEW_LISTENER | WAIT_KILLABLE_RECV, filter);
  return listener < 0 && errno == EINVAL ? set_filter(NEW_LISTENER, filter) : listener;
}

// The kernel checks the flags before it reads the filter, so EFAULT means that it knows them.
bool calls_are_interruptible(void) {
  set_filter(NEW_LISTENER | WAIT_KILLABLE_RECV, NULL);
  return errno != EFAULT;
}

struct call forwarded_call(const struct message *request) {
  struct call call = {request->word[1],
                      request->fd[0],
                      number(request->word[2]),
                      (pid_t)number(request->word[3]),
                      {0}};
  for (size_t i = 0; i < 6; i++) {
    call.argument[i] = number(request->word[4 + i]);
  }
  return call;
}

bool is_call(const struct call *call, const char *name) { return strcmp(call->name, name) == 0; }

bool is_pending(const struct call *call) { return ioctl(call->listener, ID_VALID, &call->id) == 0; }

void answer_call(const struct call *call, int outcome) {
  struct seccomp_notif_resp reply = {call->id, 0, outcome > 0 ? -outcome : 0,
                                     outcome == PROCEED ? CONTINUE : 0};
  if (outcome != ANSWERED) {
    ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }
}

static int send_descriptor(const struct call *call, int fd, int flags, uint32_t how, int number) {
  struct {
    uint64_t id;
    uint32_t flags, source, wanted, new_flags;
  } addition = {call->id, how, (uint32_t)fd, (uint32_t)number, (uint32_t)(flags & O_CLOEXEC)};
  int added = ioctl(call->listener, ADD_DESCRIPTOR, &addition);
  return added < 0 ? -errno : added;
}

int add_descriptor(const struct call *call, int fd, int flags, int number) {
  return send_descriptor(call, fd, flags, number < 0 ? 0 : AT_NUMBER, number < 0 ? 0 : number);
}

bool return_number(const struct call *call, int number) {
  return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND,
               &(struct seccomp_notif_resp){call->id, number, 0, 0}) == 0;
}

int return_descriptor(const struct call *call, int fd, int flags) {
  int added = send_descriptor(call, fd, flags, AND_ANSWER, 0);
  if (added == -EINVAL && (added = add_descriptor(call, fd, flags, -1)) >= 0) { // Linux 5.13
    return_number(call, added);
  }
  return added;
}

bool can_read_memory(void) {
  char from = 0, to;
  return process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1, 0) >
         0;
}

// Before Docker 23, the engine's seccomp filter denies process_vm_readv and process_vm_writev. The
// kernel makes the same ptrace check for /proc/THREAD/mem.
static int copy_by_proc(pid_t thread, uint64_t address, void *bytes, size_t size, int access) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/mem", thread);
  SCOPED int memory = open(path, access | O_CLOEXEC);
  if (memory < 0) {
    return EPERM;
  }
  ssize_t copied = access == O_RDONLY ? pread(memory, bytes, size, (off_t)address)
                                      : pwrite(memory, bytes, size, (off_t)address);
  return copied == (ssize_t)size ? 0 : EFAULT;
}

static int copy_bytes(pid_t thread, uint64_t address, void *bytes, size_t size, int access) {
  struct iovec here = {bytes, size}, there = {(void *)address, size};
  ssize_t copied = access == O_RDONLY ? process_vm_readv(thread, &here, 1, &there, 1, 0)
                                      : process_vm_writev(thread, &here, 1, &there, 1, 0);
  if (copied < 0) {
    return errno == EPERM ? copy_by_proc(thread, address, bytes, size, access) : errno;
  }
  return (size_t)copied == size ? 0 : EFAULT;
}

int read_thread_bytes(pid_t thread, uint64_t address, void *to, size_t size) {
  return copy_bytes(thread, address, to, size, O_RDONLY);
}

int read_caller_bytes(const struct call *call, uint64_t address, void *to, size_t size) {
  int error = read_thread_bytes(call->thread, address, to, size);
  return error != 0 ? error : is_pending(call) ? 0 : EINTR;
}

int write_caller_bytes(const struct call *call, uint64_t address, const void *from, size_t size) {
  return is_pending(call) ? copy_bytes(call->thread, address, (void *)from, size, O_WRONLY) : EINTR;
}

// Reads page by page, because the page after the string may not be mapped.
int read_caller_string(const struct call *call, uint64_t address, char *to, size_t size) {
  for (size_t done = 0, part; done < size; done += part) {
    part = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
    part = part < size - done ? part : size - done;
    int error = read_caller_bytes(call, address + done, to + done, part);
    if (error != 0 || memchr(to + done, 0, part) != NULL) {
      return error;
    }
  }
  return ENAMETOOLONG;
}

long caller_field(const struct call *call, const char *file, const char *label, int base) {
  char text[2048];
  read_proc_file(call->thread, file, text, sizeof text);
  const char *found = strstr(text, label);
  return found == NULL || !is_pending(call) ? -1 : strtol(found + strlen(label), NULL, base);
}

pid_t caller_pid(const struct call *call) {
  return (pid_t)caller_field(call, "status", "\nTgid:", 10);
}

int copy_caller_fd(const struct call *call, int fd) {
  SCOPED int process = (int)syscall(NR_PIDFD_OPEN, caller_pid(call), 0);
  int copy = process >= 0 && is_pending(call) ? (int)syscall(NR_PIDFD_GETFD, process, fd, 0) : -1;
  return copy < 0 ? -errno : copy;
}

static int open_link(const struct call *call, const char *link) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", call->thread, link);
  int fd = open(path, O_PATH | O_CLOEXEC);
  if (fd < 0) {
    return errno == ENOENT ? -EBADF : -errno;
  }
  if (!is_pending(call)) {
    close(fd);
    return -EINTR;
  }
  return fd;
}

int open_descriptor(const struct call *call, int fd) {
  char link[16];
  snprintf(link, sizeof link, "fd/%d", fd);
  return open_link(call, fd == AT_FDCWD ? "cwd" : link);
}

int open_start(const struct call *call, int folder, const char **text) {
  static const char *const OWN[] = {"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/", NULL};
  for (const char *const *prefix = OWN; *prefix != NULL; prefix++) {
    size_t length = strlen(*prefix);
    if (strncmp(*text, *prefix, length) == 0 && isdigit((unsigned char)(*text)[length])) {
      char *rest;
      int fd = (int)strtol(*text + length, &rest, 10);
      if (*rest == 0 || *rest == '/') {
        *text = rest + strspn(rest, "/");
        return open_descriptor(call, fd);
      }
    }
  }
  return open_descriptor(call, **text == '/' ? AT_FDCWD : folder);
}

// RESOLVE_NO_MAGICLINKS, because /proc/self would be the broker's, and /proc/PID could lead to the
// files of a process outside.
int open_named(const struct call *call, int folder, const char *text, bool follow) {
  int start = open_start(call, folder, &text);
  if (start < 0 || *text == 0) {
    return start;
  }
  int fd = open_resolved(start, text, O_PATH | (follow ? 0 : O_NOFOLLOW), NO_MAGIC_LINKS);
  int error = errno;
  close(start);
  return fd < 0 ? -error : fd;
}
