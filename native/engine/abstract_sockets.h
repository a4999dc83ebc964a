#pragma once

#include <stdbool.h>

// Moves this process to an empty network namespace, and starts a thread that answers the engine's
// seccomp listener with sockets from there.
bool separate_abstract_sockets(int listener);
