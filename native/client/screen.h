// Copies what the sandbox writes to its terminal to the user's.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

// Reads from the master, as read(2) does.
typedef ssize_t read_function(char *text, size_t size);

// Takes both descriptors. Unless the clipboard is allowed, the output passes through escapes.h.
void open_screen(int master, read_function *reader, int user, bool clipboard);
void close_screen(void);

// Its descriptor is negative once all output has been shown.
struct pollfd watch_output(void);
struct pollfd watch_hang_up(void);
void pass_output(void);

// Shows what is waiting, until nothing has come for so many milliseconds.
void drain_output(int millis);

bool refused_clipboard(void);
