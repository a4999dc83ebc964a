// The filter that hands chosen system calls to a listener. Only the command and its descendants
// get it, so the first process never waits for an answer.
#pragma once

#include "common/channel.h"

void prepare_interception(struct message *request); // intercept INSTRUCTION...
bool will_intercept(void);

// Tries to make a listener. For a process that does nothing else.
bool can_listen(void);

// For the command's process, before it executes. If a filter was prepared, this applies it and
// sends its listener to the write gate, or else to the supervisor, ahead of the answer to "start".
bool begin_interception(void);
