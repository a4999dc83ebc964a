#pragma once

#include <signal.h>
#include <stdbool.h>

// A script's shell starts a background job with these ignored, and exec keeps them so. Ctrl-C could
// then never end a command that gets a terminal later.
static inline bool restore_keyboard_signals(void) {
  return signal(SIGINT, SIG_DFL) != SIG_ERR && signal(SIGQUIT, SIG_DFL) != SIG_ERR &&
         signal(SIGTSTP, SIG_DFL) != SIG_ERR;
}
