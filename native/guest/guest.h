// The first process of a container, of gVisor or of a virtual machine.
#pragma once

#include "common/channel.h"

// With a user and a group, it first becomes those in a user namespace. Both may be NULL.
int run_guest(const char *user, const char *group);

// The same in a pod, whose supervisor listens at a port of its localhost.
int run_pod(const char *port);

// Enters a new user namespace, as this user and group.
bool enter_user_namespace(const char *user, const char *group);
