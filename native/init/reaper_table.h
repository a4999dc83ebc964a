// The first process's wardens. It holds a copy of each one's channel: when the supervisor shuts
// down its writing side, the warden's tree is killed, and the channel ends once all of it is gone.
// When the supervisor closes the channel instead, what is left of the tree lives on.
#pragma once

#include "common/channel.h"

#include <poll.h>
#include <sys/types.h>

enum { MAX_WARDENS = 768 };

void start_warden(struct message *request); // warden [channel]; no answer

// Fills in what to poll, and returns how many. Pass the outcome on before anything else happens.
size_t watch_wardens(struct pollfd *source);
void heed_wardens(const struct pollfd *source);

// Takes each status that waitpid returns, and then one call once none is left.
void note_warden(pid_t pid, int status);
void sweep_strays(void);
