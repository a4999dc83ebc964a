#pragma once

#include <stdbool.h>

// Enters a new user namespace, in which this process has the given user and group ids.
bool enter_user_namespace(const char *user, const char *group);

// With the capabilities of that namespace: enters one that has only a loopback device, which is up.
bool enter_network_namespace(void);
