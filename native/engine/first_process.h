#pragma once

#include "common/channel.h"

#include <linux/filter.h>

// Process 1 of the engine's PID namespace. Runs the command of launch.c's request "start" under the
// filter, by socket activation, answers, and reports the command's end as "exited" or "killed".
// When either that command or the channel ends, it stops the containers.
int run_first_process(struct message *request, const struct sock_fprog *filter);
