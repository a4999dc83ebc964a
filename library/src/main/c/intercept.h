// The filter that hands chosen system calls to the supervisor. Only the command and its descendants
// get it, so the first process never waits for an answer.
#pragma once

#include "channel.h"

void prepare_interception(struct message *request); // intercept INSTRUCTION...
bool will_intercept(void);

// For the command's process, before it executes. If a filter was prepared, this applies it and
// sends its listener to the supervisor, ahead of the answer to "start".
bool begin_interception(void);
