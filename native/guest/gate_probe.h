// The write gate in a container, whose channel to the supervisor carries no descriptors.
#pragma once

#include "common/channel.h"

// try-gate SOCKET: tries what the gate needs of the kernel, and connects to the judge
void try_gate(struct message *request);

// That connection, or -1.
int take_way_to_judge(void);
