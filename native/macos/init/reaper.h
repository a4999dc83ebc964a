// A reaper starts one command of a live sandbox. It answers "ok" once it has its channel. When the
// supervisor shuts down its writing side, the reaper kills the command's tree and exits. When the
// supervisor closes the channel instead, what is left of the tree lives on.
#pragma once

// Runs in a fresh child of init.
int run_reaper(int channel);
