// Java calls the C library with Linux's constants and structures. On macOS it is handed these
// functions instead, which take the same arguments. They must also stand between Java and each
// variadic function, whose last arguments Apple's processors pass in another way.
#pragma once

#include <errno.h>

struct adapter {
  const char *name;
  void (*function)(void);
};

#define ADAPTED(name)                                                                              \
  { #name, (void (*)(void))adapt_##name }
#define UNCHANGED(name)                                                                            \
  { #name, (void (*)(void))name }

enum { LINUX_NONBLOCK = 0x800, LINUX_CLOEXEC = 0x80000 };

// Each ends with an empty entry.
extern const struct adapter FILE_CALLS[], SOCKET_CALLS[], DESCRIPTOR_CALLS[], PROCESS_CALLS[];

// NULL for a call that macOS has nothing like, which Java then fails with ENOSYS.
void *find_adapter(const char *name);

static inline int fail_with(int error) {
  errno = error;
  return -1;
}
