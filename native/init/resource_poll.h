// Measures the whole tree from /proc, for hosts that give Berm no cgroup.
#pragma once

#include "common/channel.h"

// count-tmpfs PATH: the files in this tmpfs count as memory
void count_tmpfs(struct message *request);

// Returns "memory" or "pids" if the tree is over that limit, else NULL. Zero means no limit.
const char *exceeded_limit(unsigned long long memory, unsigned long long tasks);

// count-kernel-memory; no answer. gVisor's /proc lacks most figures for a process, but all the
// memory that sysinfo reports there is the sandbox's.
void count_kernel_memory(struct message *request);
