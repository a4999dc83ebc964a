// Every call that only macOS has. The other files of this folder are plain POSIX, so the tests can
// build and run them on Linux, with tests/macos/linux.c in place of darwin.c.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// This program's real path, or NULL.
char *own_path(void);
char **own_arguments(void);
char **own_variables(void);

// Like openat, but fails with ELOOP if any part of the path is a link.
int open_exact(int folder, const char *path, int flags, mode_t mode);
int rename_exclusive(int from, const char *old, int to, const char *name);

// Makes a copy that shares its blocks, of a folder with all in it. It follows no final link.
int clone_tree(const char *from, const char *to);

// Makes a folder current for this thread alone. With -1, the thread has the process's again.
int enter_folder(int folder);

int peer_of(int socket, pid_t *pid, uid_t *uid);

// All processes, in a block to free that ends with zero. NULL if they cannot be listed.
pid_t *list_processes(void);

// Less than zero if the process has ended or cannot be seen.
pid_t parent_of(pid_t pid);

// True also if that cannot be told.
bool is_sandboxed(pid_t pid);

// Whether a process is under the profile that allows the Mach service of this name. No process can
// leave its profile, so this finds daemons too.
bool bears_mark(pid_t pid, const char *mark);
