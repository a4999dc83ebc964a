// The monitor is the parent of the sandbox's first process, and is outside the sandbox. macOS has
// no process that the others cannot kill, nor one whose end takes them along, so the monitor does
// that.
#pragma once

// The first process's socket to the monitor. It sends one byte once it is confined, gets one back
// if the monitor can recognise it, and later sends the timeout as a long long.
enum { MONITOR_FD = 4 };

// The sandbox lives no longer than standard input is open.
int run_monitor(const char *mark, char **launch);
