// Linked into libberm.so with --wrap=dlsym, so that the processes which Java starts get RUNTIME_FD.

#include <fcntl.h>
#include <spawn.h>
#include <string.h>

void *__real_dlsym(void *handle, const char *name);

static int spawn_with_runtime(pid_t *pid, const char *path, posix_spawn_file_actions_t *actions,
                              const posix_spawnattr_t *attributes, char *const *arguments,
                              char *const *variables) {
  int error = posix_spawn_file_actions_addopen(actions, RUNTIME_FD, RUNTIME_FOLDER, O_PATH, 0);
  return error != 0 ? error : posix_spawn(pid, path, actions, attributes, arguments, variables);
}

void *__wrap_dlsym(void *handle, const char *name) {
  return strcmp(name, "posix_spawn") == 0 ? (void *)spawn_with_runtime : __real_dlsym(handle, name);
}
