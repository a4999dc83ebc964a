#pragma once

#include <stdbool.h>

// Its greeting carries the namespaces if a keeper is to enter them.
int run_inside(bool for_keeper);
