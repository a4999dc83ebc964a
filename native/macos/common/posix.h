// What Linux has a call for, and macOS has not.
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>

// Like poll, which on macOS cannot wait for a device such as a terminal. A terminal may be asked
// for POLLHUP alone. A signal does not end the wait.
int wait_for(struct pollfd *source, nfds_t count, int millis);

// Makes a new descriptor close on exec, and block or not. One below zero is passed through.
int prepare_fd(int fd, bool nonblocking);

// Both ends close on exec.
int make_pipe(int ends[2]);

int close_from(int first);

// Returns a descriptor that is readable while one of the signals waits for next_signal.
int watch_signals(const sigset_t *wanted);

// Zero if none waits.
int next_signal(int watch);

// Connects to the socket of this name in a folder, whose path may be too long for an address.
int connect_within(int socket, int folder, const char *name);
int bind_within(int socket, int folder, const char *name);
