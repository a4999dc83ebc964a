#pragma once

#include <linux/filter.h>

// Process 1 of the engine's PID namespace. Takes NAME=VALUE... "" ARGUMENT..., and runs that under
// the filter, with the listener by socket activation. Answers "start", and reports the engine's end
// as "exited" or "killed". When the channel ends first, it stops the containers.
int run_first_process(char **words, int listener, const struct sock_fprog *filter);
