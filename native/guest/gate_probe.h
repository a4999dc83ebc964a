// The write gate in a container, whose channel to the supervisor carries no descriptors.
#pragma once

#include "common/channel.h"

// try-gate SOCKET: tries what the gate needs of the kernel, and connects to the judge
void try_gate(struct message *request);

// gate RIGHTS own|forwarded: like start_gate, on that connection
void start_guest_gate(struct message *request);
