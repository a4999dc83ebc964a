// Calls that name a process, which must be the sandbox's own, and the opening of a terminal's
// other end, which must be one of the caller's making.
#pragma once

#include "common/seccomp_notify.h"

void set_process_root(pid_t first);
int handle_process_call(const struct call *call);
