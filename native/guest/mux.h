// Stands in for the supervisor inside a guest: it passes the channels' messages on, and turns the
// descriptors on them into streams. It is a thread of the first process, which no command can kill.
#pragma once

// Takes the supervisor's end of the first process's channel, and ends the process after that has
// closed.
void *run_mux(void *channel);
