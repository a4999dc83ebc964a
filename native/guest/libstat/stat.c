// Loaded into programs under a gVisor that rejects AT_NO_AUTOMOUNT, as Debian 12's does. There is
// no automounter inside, but GNU ls and stat pass that flag, and would fail on every file.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int folder, const char *path, int flags, unsigned mask, void *result) {
  return (int)syscall(SYS_statx, folder, path, flags & ~AT_NO_AUTOMOUNT, mask, result);
}

int fstatat(int folder, const char *path, void *result, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, result, flags & ~AT_NO_AUTOMOUNT);
}

int fstatat64(int folder, const char *path, void *result, int flags) {
  return fstatat(folder, path, result, flags);
}
