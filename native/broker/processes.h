// Calls that name a process, which must be the sandbox's own, and the opening of a terminal's
// other end, which must be one of the caller's making.
#pragma once

#include "common/seccomp_notify.h"

void guard_processes_under(pid_t first);
int take_process_call(const struct call *call);
