// The multiplexer stands in for the supervisor inside a guest. It forwards the control channels'
// messages, and turns their descriptors into streams. As a thread of init, no command can kill it.
#pragma once

// Takes the supervisor's end of init's channel. Never returns, and ends the process when the host
// hangs up.
void *run_mux(void *channel);
