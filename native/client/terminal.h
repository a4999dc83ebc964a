// The user's terminal: its modes, size and keys. The sandbox has a terminal of its own and never
// holds this one, so it cannot type into it, signal the jobs on it, or read it after the command.
#pragma once

#include <poll.h>
#include <stdbool.h>

// Takes the master of the sandbox's terminal, or a socket that stands in for one. If none of the
// user's three streams is a terminal, the output goes to the first.
void begin_relay(const int *streams, int master, int inner, bool clipboard);

// Releases the user's terminal, and hangs up the sandbox's.
void end_relay(void);

bool has_terminal(void);

// Input and output are terminals. In a pipeline, another program may want the keys, so the client
// claims the terminal only when its command asks.
bool is_interactive(void);

// If the client is in the foreground, leaves the user's terminal as it is, and passes on each line
// when the command waits for one. Claims the terminal once lines do not suffice; see demand.h.
// Until then, Ctrl-C, Ctrl-Z and Ctrl-\ arrive as signals. Returns whether it does either.
bool share_terminal(void);

// Starts passing every key, if the client is in the foreground. Returns whether it does.
bool claim_terminal(void);

// Restores the modes, unless another program has set its own. Returns whether it was claimed.
bool release_terminal(void);

bool is_shared(void);
bool is_claimed(void);
bool is_foreground(void);
void copy_size(void);

struct pollfd watch_keys(void);
void pass_keys(void);

// An event loop reads only once it has input, so it never gets the SIGTTIN by which a command asks
// for the keys. After this call, serve_lines looks after a typed line that no program has read.
void watch_unread_lines(void);

// Does what is due for typed lines. Returns whether a command in the background wants the terminal.
bool serve_lines(void);

// The timeout for poll until serve_lines is due.
int line_timeout(void);

// Whether the user has just typed VINTR or VSUSP. Each key press is reported once.
bool was_typed(int key);
