// Some versions of gVisor have terminals that send no signals and never hang up. For those, the
// mux has the command's parent send the signals.
#pragma once

#include "streams.h"

bool lacks_tty_signals(const struct stream *terminal);

// Takes the keys that stand for signals out of a DATA packet, or announces a SIZE.
void emulate_tty_signals(const struct stream *terminal, const struct stream *channel,
                         struct packet *packet);
