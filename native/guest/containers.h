// The containers of a virtual machine's engine.
#pragma once

// Sends SIGTERM to their processes and waits a moment, as at a machine's shutdown, so that a
// database can finish writing its volume.
void stop_containers(void);
