// Some versions of gVisor have terminals that send no signals and never hang up. For those, the
// bridge has the command's parent send the signals.
#pragma once

#include "streams.h"

bool is_mute(const struct lane *terminal);

// Takes the keys that stand for signals out of a DATA packet, or announces a SIZE.
void speak_for(const struct lane *terminal, const struct lane *channel, struct packet *packet);
