// Reading /proc/PID, waiting for children, and starting threads.
#pragma once

#include "channel.h"

#include <sys/types.h>

// The fields of /proc/PID/stat that Berm uses.
struct process {
  pid_t pid, parent, group, session;
  unsigned long long start; // tells it from a later process with the same id
  unsigned long long ticks; // of CPU, with those of the children that it has reaped
  char state, name[16];
};

// Like read_text, for /proc/PID/NAME.
ssize_t read_proc_file(pid_t pid, const char *name, char *text, size_t size);

// Returns false if there is no such process.
bool read_process(pid_t pid, struct process *process);

// Kills a process and, unless that is the caller's too, its group, which a fork cannot outrun.
void kill_with_group(pid_t pid, pid_t group);

bool block_all_signals(void);

// Returns a signalfd for SIGCHLD, which the caller must block, or -1.
int open_child_signals(void);
void clear_child_signal(int signals);

// Joins the cgroup of each cgroup.procs among a request's descriptors, from the given one on.
bool join_cgroups(const struct message *request, size_t first_fd);

// The thread is detached and blocks every signal. A failure sets errno.
bool start_thread(void *(*work)(void *), void *argument);
