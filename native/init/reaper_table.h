// Init's table of reapers. Init polls a copy of each reaper's channel. If the supervisor shuts down
// its writing side, init kills the reaper and its descendants, and closes the copy once they are
// gone. If the supervisor closes the channel instead, they keep running.
#pragma once

#include "common/channel.h"

#include <poll.h>
#include <sys/types.h>

enum { MAX_REAPERS = 768 };

void start_reaper(struct message *request); // reaper [channel]; no answer

bool is_reaper(pid_t pid);

// Fills in what to poll, and returns how many. Handle the events before the table changes.
size_t poll_reapers(struct pollfd *source);
void handle_reaper_events(const struct pollfd *source);

// Call the first with each status from waitpid, and the second after the last status.
void note_reaper_status(pid_t pid, int status);
void kill_orphans(void);
