// This process's descendants. In a PID namespace they are all other processes. Without one they are
// found through /proc, and this process must be a subreaper, so that orphans stay its descendants.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Declares that there is no PID namespace, so kill(-1) would reach the user's other processes.
void set_host_pid_namespace(void);
bool in_host_pid_namespace(void);

// The id may be a thread's. No process descends from itself.
bool descends_from(pid_t pid, pid_t ancestor);

// The list is valid until the next call. Returns its length, or -1 if /proc cannot be read.
ssize_t list_tree(const pid_t **pids);

void signal_tree(int signal);

// Kills and reaps every descendant.
void kill_tree(void);
