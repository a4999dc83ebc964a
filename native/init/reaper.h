// A reaper starts one command of a live sandbox, and stays the ancestor of all that it starts.
#pragma once

#include <stdbool.h>

// Some versions of gVisor have no subreapers.
bool has_subreapers(void);

// Runs in a fresh child of the first process, which gives up everything else that it holds.
int run_reaper(int channel);
