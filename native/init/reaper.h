// A reaper starts one command of a live sandbox. As a subreaper, it stays the ancestor of every
// process that the command starts.
#pragma once

#include <stdbool.h>

// Some versions of gVisor have no subreapers.
bool has_subreapers(void);

// Runs in a new child of init, and closes the descriptors that it does not need.
int run_reaper(int channel);
