// An intercepted system call, and the way to its caller's memory and files. Each function checks
// afterwards that the call still waits, or the thread's id could have passed to a host's process.
#pragma once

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
int errno_of(long result);

// A number in one of the caller's files in /proc, or -1.
long caller_field(const struct call *call, const char *file, const char *label, int base);

// These return a descriptor that is only a path, or minus errno.
int open_descriptor(const struct call *call, int fd); // AT_FDCWD is the current folder
// Where a path starts. If it names that through /proc/self, the text is moved on.
int open_start(const struct call *call, int folder, const char **text);
int open_named(const struct call *call, int folder, const char *text, bool follow);

struct fd_path {
  char text[32];
};

// A path for one of this process's descriptors.
struct fd_path fd_path(int fd);
