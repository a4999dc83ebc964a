#include "adapters.h"
#include "macos/common/darwin.h"
#include "macos/common/errors.h"

#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

_Static_assert(offsetof(struct sigaction, sa_handler) == 0 && sizeof(struct sigaction) <= 256,
               "Signal.java fills in the handler alone");

enum { LINUX_NOFILE = 7, SET_DUMPABLE = 4, ALWAYS_ALLOWED_FILES = 10240 };

// A descriptor is made in two steps here, and a child that starts between them must not get it.
static int adapt_posix_spawnattr_setflags(posix_spawnattr_t *attributes, int flags) {
  return posix_spawnattr_setflags(attributes, (short)(POSIX_SPAWN_CLOEXEC_DEFAULT |
                                                      (flags & 0x80 ? POSIX_SPAWN_SETSID : 0) |
                                                      (flags & 0x08 ? POSIX_SPAWN_SETSIGMASK : 0)));
}

static int adapt_posix_spawn(pid_t *pid, const char *path,
                             const posix_spawn_file_actions_t *actions,
                             posix_spawnattr_t *attributes, char **arguments, char **variables) {
  int error = posix_spawn(pid, path, actions, attributes, arguments, variables);
  posix_spawnattr_destroy(attributes); // on Linux they hold no memory, so Java does not
  return linux_error(error);
}

static int adapt_getrlimit(int resource, struct rlimit *limit) {
  return resource == LINUX_NOFILE ? getrlimit(RLIMIT_NOFILE, limit) : fail_with(EINVAL);
}

// The hard limit reads as unlimited, which some versions refuse as the soft one.
static int adapt_setrlimit(int resource, const struct rlimit *limit) {
  if (resource != LINUX_NOFILE) {
    return fail_with(EINVAL);
  }
  return setrlimit(RLIMIT_NOFILE, limit) == 0
             ? 0
             : setrlimit(RLIMIT_NOFILE, &(struct rlimit){ALWAYS_ALLOWED_FILES, limit->rlim_max});
}

static int adapt_prctl(int option, long value) {
  struct rlimit limit;
  if (option != SET_DUMPABLE || value != 0 || getrlimit(RLIMIT_CORE, &limit) < 0) {
    return fail_with(EINVAL);
  }
  limit.rlim_cur = 0;
  return setrlimit(RLIMIT_CORE, &limit);
}

// Those of Signal.java that differ.
static long adapt_berm_signal(int linuxs) {
  return linuxs == 10 ? SIGUSR1 : linuxs == 18 ? SIGCONT : linuxs == 20 ? SIGTSTP : linuxs;
}

// Copies the words that fit, each with its NUL, and returns the room that all of them need.
static long adapt_berm_own_words(int variables, char *into, size_t room) {
  size_t used = 0;
  for (char **word = variables ? own_variables() : own_arguments(); *word != NULL; word++) {
    size_t size = strlen(*word) + 1;
    if (used + size <= room) {
      memcpy(into + used, *word, size);
    }
    used += size;
  }
  return (long)used;
}

static long adapt_berm_is_sandboxed(pid_t pid) { return is_sandboxed(pid); }

const struct adapter PROCESS_CALLS[] = {
    ADAPTED(posix_spawn),
    ADAPTED(posix_spawnattr_setflags),
    ADAPTED(getrlimit),
    ADAPTED(setrlimit),
    ADAPTED(prctl),
    ADAPTED(berm_signal),
    ADAPTED(berm_own_words),
    ADAPTED(berm_is_sandboxed),
    UNCHANGED(posix_spawnattr_init),
    UNCHANGED(posix_spawn_file_actions_init),
    UNCHANGED(posix_spawn_file_actions_adddup2),
    UNCHANGED(posix_spawn_file_actions_destroy),
    UNCHANGED(getegid),
    UNCHANGED(geteuid),
    UNCHANGED(getpgrp),
    UNCHANGED(getpid),
    UNCHANGED(kill),
    UNCHANGED(raise),
    UNCHANGED(setsid),
    UNCHANGED(sigaction),
    UNCHANGED(waitpid),
    UNCHANGED(_exit),
    {0},
};
