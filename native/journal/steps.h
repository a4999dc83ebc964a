// Tells which step of a run a call belongs to. In a live sandbox a step is a reaper's command.
// Otherwise it is a command that the agent started, or the agent's own changes between two such.
// The caller's ancestors and process groups tell which, with no hook in the agent or on execve.
#pragma once

#include "common/seccomp_notify.h"

// From now on, each child of init is a reaper.
void expect_reapers(void);

// Steps are numbered as they begin. For a thread that has locked the journal.
long step_of(const struct call *call);
