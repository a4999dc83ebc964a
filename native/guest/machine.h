// On a remote machine no engine makes the sandbox, so berm-guest does. RemoteView.java sends the
// rest of the mounts.
#pragma once

#include "common/channel.h"

// Takes LOCK USER GROUP HOSTNAME SYSTEM..., and returns in process 1 of new namespaces, whose root
// has only /dev, /proc and the SYSTEM paths, read-only. A last name of those may be a pattern. The
// caller's process stays outside, holds a shared flock(2) on LOCK, and exits when all inside have.
// Call it before there is a second thread. After a failure it has printed the cause.
bool enter_machine(char **words);

// steps ...: see mounts.h
void mount_steps(struct message *request);

// end-mounts: lets go of the machine's own mounts
void end_machine_mounts(struct message *request);

// For a sandbox that has no mounts.
void set_refusal_file(int fd);

// refusal TEXT: appends to /.berm/refusals; no answer
void append_refusal(struct message *request);
