// Renames and links across folders, which Landlock ABI 1 (before Linux 5.19) fails with EXDEV in
// every domain, whatever its rules. A domain belongs to a thread, so one thread of init stays
// outside Landlock to make these two calls. It has no capabilities, and init's mounts and seccomp
// filter. It checks nothing: a caller must have made sure that the sandbox may write both folders.
#pragma once

#include <stdbool.h>

// Call this before init applies its ruleset. A failure is recorded with check().
bool start_reparenting_thread(void);
bool has_reparenting_thread(void);

// For any thread or fork of init, after its own call has failed with EXDEV. These return zero or an
// errno, which is EXDEV again if there is no such thread.
int reparent_by_rename(int from, const char *old_name, int to, const char *new_name,
                       unsigned flags);
int reparent_by_link(int file, int to, const char *new_name);
