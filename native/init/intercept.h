// The seccomp filter that sends chosen system calls to a listener. Only the command and its
// descendants get it, so init never waits for an answer.
#pragma once

#include "common/channel.h"

void prepare_interception(struct message *request); // intercept INSTRUCTION...
bool will_intercept(void);

// Tries to create a listener. The filter stays applied, so call it in a throwaway process.
bool can_listen(void);

// For the command's process, before it executes. If a filter was prepared, this applies it and
// sends its listener to the write gate, or else to the supervisor, ahead of the answer to "start".
bool begin_interception(void);
