// Most of Berm's processes have no standard error that anyone reads, and Landlock forbids opening a
// log. A shared mapping needs no descriptor, and works under any confinement.

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static char *reports;
static size_t capacity;

__attribute__((constructor)) static void map_reports(int argc, char **argv) {
  bool inherited = strcmp(program_invocation_short_name, "berm-init") == 0;
  int file = inherited ? openat(RUNTIME_FD, "reports", O_RDWR | O_CLOEXEC)
                       : open(RUNTIME_FOLDER "/reports", O_RDWR | O_CLOEXEC);
  // That role executes bubblewrap, and so berm-init again.
  if (inherited && (argc < 2 || strcmp(argv[1], "with-ids") != 0)) {
    close(RUNTIME_FD);
  }
  struct stat status;
  if (file < 0) {
    return; // inside a sandbox, where the test sees standard error and the exit status
  }
  if (fstat(file, &status) == 0) {
    reports = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    capacity = reports == MAP_FAILED ? 0 : (size_t)status.st_size;
  }
  close(file);
}

// The sanitizers call this with each line. Calling an intercepted function would re-enter them.
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text) {
  volatile char *log = reports;
  for (size_t at = 0; at < capacity && *text != 0; at++) {
    if (log[at] == 0) {
      log[at] = *text++;
    }
  }
}

// The leak check needs ptrace, which the seccomp filter denies. RLIMIT_CORE reaches the commands.
const char *__asan_default_options(void) { return "detect_leaks=0:disable_coredump=0"; }

const char *__ubsan_default_options(void) { return "print_stacktrace=1"; }
