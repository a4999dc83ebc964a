// Children of init that each prepare one rename. They have init's mounts and restrictions, so they
// can do nothing that the command could not.
#pragma once

#include "common/channel.h"

#include <sys/types.h>

// copy-up OLD NEW FLAGS [pipe, old base, new base, cgroup files...]
// There is no answer. The pipe gets one byte: an errno, or 0 if the rename should continue.
void start_copy_up(struct message *request);

// Takes any child's status from waitpid.
void note_copy_up_status(pid_t pid, int status);

// Makes the workers roll back, and starts no more.
void cancel_copy_ups(void);

bool is_copy_up_worker(pid_t pid);
bool has_copy_ups(void);
bool has_running_copy_up(void); // not counting those that have yet to be reaped
