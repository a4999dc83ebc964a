// The only process that Berm starts on a remote machine. It runs berm-guest's other roles there,
// one at a time, so that a run needs a single login. RemoteConnection.java is the other end, and
// describes the packets.
#pragma once

// Calls `role` in a child for each request. Returns only if it cannot start.
void run_relay(int (*role)(int argc, char **argv));
