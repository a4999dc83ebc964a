// A system call that seccomp has suspended, and access to its caller's memory and files. After each
// access, SECCOMP_IOCTL_NOTIF_ID_VALID confirms that the call is still pending. Otherwise the
// thread's id could have been reused by a process outside the sandbox.
#pragma once

#include "channel.h"

#include <linux/filter.h>
#include <stdint.h>
#include <sys/types.h>

struct call {
  const char *name;
  int listener;
  uint64_t id;
  pid_t thread;
  uint64_t argument[6];
};

// The outcome of a call is zero, an errno, or one of these.
enum { UNHANDLED = -1, ANSWERED = -2, PROCEED = -3 };

// Applies a filter to this thread, and returns its listener or -1.
int create_listener(const struct sock_fprog *filter);

// Before Linux 5.19, any signal interrupts a call that the listener has already received.
bool calls_are_interruptible(void);

// call NAME ID THREAD ARGUMENT*6 [listener], which the supervisor has received and passes on
struct call forwarded_call(const struct message *request);

bool is_call(const struct call *call, const char *name);
bool is_pending(const struct call *call);
void answer_call(const struct call *call, int outcome);

// Installs a descriptor in the caller as the call's result. Returns its number or minus errno.
int return_descriptor(const struct call *call, int fd, int flags);

// Installs a descriptor in the caller and leaves the call pending. A number of -1 means the lowest
// free one. Returns the number or minus errno.
int add_descriptor(const struct call *call, int fd, int flags, int number);

// Returns whether the call was still pending.
bool return_number(const struct call *call, int number);

// A container's seccomp filter may deny process_vm_readv.
bool can_read_memory(void);

// These return zero or an errno.
int read_thread_bytes(pid_t thread, uint64_t address, void *to, size_t size);
int read_caller_bytes(const struct call *call, uint64_t address, void *to, size_t size);
int read_caller_string(const struct call *call, uint64_t address, char *to, size_t size);
int write_caller_bytes(const struct call *call, uint64_t address, const void *from, size_t size);

// The number after a label in /proc/THREAD/FILE, or -1.
long caller_field(const struct call *call, const char *file, const char *label, int base);
pid_t caller_pid(const struct call *call);

// pidfd_getfd: returns a copy of one of the caller's descriptors, or minus errno.
int copy_caller_fd(const struct call *call, int fd);

// These return an O_PATH descriptor, or minus errno.
int open_descriptor(const struct call *call, int fd); // AT_FDCWD is the current folder
// Opens the folder that a path is relative to. A prefix such as /proc/self/fd/N is resolved as the
// caller's, and removed from the text.
int open_start(const struct call *call, int folder, const char **text);
int open_named(const struct call *call, int folder, const char *text, bool follow);
