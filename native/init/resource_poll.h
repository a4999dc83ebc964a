// Measures the whole tree from /proc, for hosts that give Berm no cgroup.
#pragma once

#include "common/channel.h"

// scratch PATH: the files in this tmpfs count as memory
void count_tmpfs(struct message *request);

// Returns "memory" or "pids" if the tree is over that limit, else NULL. Zero means no limit.
const char *exceeded_limit(unsigned long long memory, unsigned long long tasks);

// own-kernel: gVisor tells little of each process's memory, but all that it has is the sandbox's;
// no answer
void count_kernel_memory(struct message *request);
