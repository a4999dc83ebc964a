// The monitor is init's parent, and stays outside the sandbox. macOS has no PID namespace whose end
// kills its processes, and nothing protects init from signals. So the monitor ends the sandbox.
#pragma once

// Init's socket to the monitor. It sends one byte once it is confined, gets one back
// if the monitor can recognise it, and later sends the timeout as a long long.
enum { MONITOR_FD = 4 };

// The sandbox lives no longer than standard input is open.
int run_monitor(const char *mark, char **launch);
