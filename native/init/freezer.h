// Stops every process of a live sandbox's commands, and lets them go on. Reapers stay running, so a
// command that starts while the others are frozen runs.
#pragma once

#include "common/channel.h"

#include <stdbool.h>
#include <sys/types.h>

// freeze SERIAL trace|cgroup; reports "frozen" with zero or an errno, and the serial. With "cgroup"
// the supervisor then writes cgroup.freeze, and this only waits for the copy-ups.
void freeze(struct message *request);
void thaw(struct message *request); // thaw; no answer

bool is_frozen(void);

// Whether a SIGCONT could wake some frozen process. If so, call keep_frozen now and then.
bool may_wake(void);
void keep_frozen(void);

// Call this with each status from waitpid.
void note_tracee_status(pid_t pid, int status);
