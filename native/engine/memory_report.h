#pragma once

#include <stdbool.h>

// Starts a thread that keeps writing the engine's use of memory to a pipe, as 64-bit byte counts.
bool start_memory_reports(int pipe);
