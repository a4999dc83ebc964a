// The requests that only a guest gets. Most are checks before its first command starts.
#pragma once

#include "common/channel.h"

extern const struct handler GUEST_HANDLERS[];
