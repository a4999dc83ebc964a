// The relay between the user's terminal and the command's own. The sandbox never holds the user's.
#pragma once

#include <poll.h>
#include <stdbool.h>

bool has_terminal(void);

// In a pipeline another program may want the keys, so the client waits until its command asks.
bool is_interactive(void);

// Takes both ends of the command's terminal, and puts it in place of the user's among the streams.
void begin_relay(int master, int inner, int *streams, bool clipboard);

// Starts passing every key, if the client is in the foreground. Returns whether it does.
bool claim_terminal(void);

// Gives the terminal back as it was found. Returns whether it was claimed.
bool release_terminal(void);

bool is_claimed(void);
bool is_foreground(void);
void copy_size(void);

struct pollfd watch_keys(void);
void pass_keys(void);

// Whether the last key typed was the one at this index of c_cc, such as VINTR.
bool was_typed(int key);
