// The engine's files: a FUSE mount of the sandbox's view, and a few mounts of its own on top.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Locks the store, gives it to the engine's root, and takes the mounts that need the user's id or
// the sandbox's user namespace.
bool take_host_mounts(const char *store, const char *socket, uid_t uid, gid_t gid);

// Makes the FUSE file system in the engine's user namespace, and returns its /dev/fuse, or -1.
int create_root(void);

// Takes the places of the store, the run folder and the socket. Of the host's mounts, only /proc is
// left afterwards, since the kernel mounts a new procfs only where one is in full view.
bool enter_root(char *const *place);

// For the first process of the engine's PID namespace.
bool replace_proc(void);

// For the same, once the engine has its own mount namespace. The new root holds only /proc, which
// neither the engine nor the file server can then replace or delay.
bool leave_root(void);
