// Job control, for "berm run" and "berm exec". To the user's shell, a client stands in for its
// command: signals and keys go in, and output and stops come out. It talks to the supervisor over
// CHANNEL_FD, where ControlConnection.java is the other end.
//
//   to the supervisor     signal NUMBER command|group
//                         resume FOREGROUND
//   from the supervisor   stopped SIGNAL
#pragma once

#include "common/channel.h"

#include <poll.h>

// Lets a signal have its default effect on this process, and optionally on the rest of its process
// group. For a stop signal, it returns once the process is continued.
typedef void raise_function(int number, bool with_group);
raise_function raise_default;

// Catches the signals that are relayed. Returns the descriptor for next_signal.
int catch_signals(void);

void relay_signal(int number);

// The command has stopped. Stops the shell's job likewise, and resumes the command afterwards.
void follow_stop(int stop, raise_function *stop_job);

// The first entries of a client's table for poll. Any others follow.
enum { CHANNEL, SIGNALS, KEYS, OUTPUT, HANG_UP, JOB_SOURCES };

// Waits once, and serves the terminal. The caller fills in and serves CHANNEL, SIGNALS and its own.
void poll_job(struct pollfd *source, nfds_t count);
