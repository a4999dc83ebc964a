// The first process's reapers. It holds a copy of each one's channel: when the supervisor shuts
// down its writing side, the reaper's tree is killed, and the channel ends once all of it is gone.
// When the supervisor closes the channel instead, what is left of the tree lives on.
#pragma once

#include "common/channel.h"

#include <poll.h>
#include <sys/types.h>

enum { MAX_REAPERS = 768 };

void start_reaper(struct message *request); // reaper [channel]; no answer

// Fills in what to poll, and returns how many. Pass the outcome on before anything else happens.
size_t poll_reapers(struct pollfd *source);
void handle_reaper_events(const struct pollfd *source);

// Takes each status that waitpid returns, and then one call once none is left.
void note_reaper_status(pid_t pid, int status);
void kill_orphans(void);
