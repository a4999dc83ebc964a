// Calls that name a process, which must be in the sandbox, and TIOCGPTPEER, which may open only the
// other end of a terminal whose master the caller holds.
#pragma once

#include "common/seccomp_notify.h"

void set_process_root(pid_t first);
int handle_process_call(const struct call *call);
