// An intercepted system call, and the way to its caller's memory and files. Each function checks
// afterwards that the call still waits, or the thread's id could have passed to a host's process.
#pragma once

#include "channel.h"

#include <linux/filter.h>
#include <stdbool.h>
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

// Makes a copy of a descriptor the call's result, and returns its number there or minus errno.
int return_descriptor(const struct call *call, int fd, int flags);

// Gives the caller a copy of a descriptor, at a number or else with -1 at its lowest free one, and
// leaves the call waiting. Returns that number or minus errno.
int add_descriptor(const struct call *call, int fd, int flags, int number);

// Returns whether the call was still waiting.
bool return_number(const struct call *call, int number);

// A container's filter may forbid it.
bool can_read_memory(void);

// These return zero or an errno.
int read_caller_bytes(const struct call *call, uint64_t address, void *to, size_t size);
int read_caller_string(const struct call *call, uint64_t address, char *to, size_t size);
int write_caller_bytes(const struct call *call, uint64_t address, const void *from, size_t size);

// A number in one of the caller's files in /proc, or -1.
long caller_field(const struct call *call, const char *file, const char *label, int base);
pid_t caller_pid(const struct call *call);

// pidfd_getfd: returns a copy of one of the caller's descriptors, or minus errno.
int copy_caller_fd(const struct call *call, int fd);

// These return a descriptor that is only a path, or minus errno.
int open_descriptor(const struct call *call, int fd); // AT_FDCWD is the current folder
// Where a path starts. If it names that through /proc/self, the text is moved on.
int open_start(const struct call *call, int folder, const char **text);
int open_named(const struct call *call, int folder, const char *text, bool follow);
