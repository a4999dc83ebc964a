// Socket activation of a virtual machine's container engine.
#pragma once

// Listens at a path, and prints an empty line once it does. Whenever a client waits and the command
// is not running, this starts it with the listening socket as descriptor 3. When the command ends,
// waiting clients get the end of its standard error as an HTTP error, and standard output gets it
// as one line. Returns only after a failure.
void activate_on_connection(const char *path, char **command);
