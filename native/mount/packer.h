// Reads a hosted sandbox's own files from outside, so that it can be frozen meanwhile.
#pragma once

#include "common/channel.h"

// pack contents|names ROOT ROOT ROOT [three streams]: starts pack_outside in a process of its own,
// which ends when its streams are closed. A ROOT is a path inside, or "-".
void start_packer(struct message *request);
