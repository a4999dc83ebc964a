// Measures the whole tree from /proc: for limits on hosts that give Berm no cgroup, and for
// metrics.
#pragma once

#include "common/channel.h"

// count-tmpfs PATH: the files in this tmpfs count as memory
void count_tmpfs(struct message *request);

// count-engine [pipe]: a container engine reports its own memory there; no answer
void count_engine(struct message *request);

// For that report. The last adds the tree's processes to the bytes that are stored in memory.
unsigned long long bytes_in_tmpfs(int fd);
unsigned long long bytes_in_segments(void); // of System V, in this thread's IPC namespace
unsigned long long exact_memory(unsigned long long stored);

// Returns "memory" or "pids" if the tree is over that limit, else NULL. Zero means no limit.
const char *exceeded_limit(unsigned long long memory, unsigned long long tasks);

// usage HOME FOLDER...; no answer. The event "usage" follows, with five numbers: the tree's
// milliseconds of CPU, its bytes of memory and of mapped files, and the used and the total bytes of
// HOME's file system. The files of each FOLDER that is kept in memory count as memory.
void report_usage(struct message *request);

// count-kernel-memory; no answer. gVisor's /proc lacks most figures for a process, but all the
// memory that sysinfo reports there is the sandbox's.
void count_kernel_memory(struct message *request);
