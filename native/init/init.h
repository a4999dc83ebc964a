#pragma once

#include <stdbool.h>

// Its greeting carries the namespaces if a mount helper is to enter them.
int run_init(bool for_mount_helper);
