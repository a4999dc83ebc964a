// The terminals of some versions of gVisor send no signals and never hang up. For those, the
// multiplexer asks the command's parent to send the signals.
#pragma once

#include "streams.h"

bool lacks_tty_signals(const struct stream *terminal);

// Turns the VINTR, VQUIT and VSUSP bytes of a DATA packet into signals, and a SIZE into SIGWINCH.
void emulate_tty_signals(const struct stream *terminal, const struct stream *channel,
                         struct packet *packet);
