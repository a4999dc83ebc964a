// Init, the sandbox's first process. When it returns, the kernel kills everything else in the PID
// namespace; where there is none, the broker does. It returns when the command ends, a limit is
// hit, or the supervisor's channel closes. Init enforces the timeout and the polled limits, because
// the supervisor can be suspended.
#pragma once

#include "common/channel.h"

// Its first message carries the mount and network namespaces, if the mount helper is to enter them.
// A guest passes handlers for its own requests, and others pass NULL.
int run_init(bool for_mount_helper, const struct handler *guest_handlers);
