// Before Linux 5.19, a signal interrupts a call that the gate is already making, and the caller may
// restart it. The restarted call gets the first attempt's result, so that nothing happens twice.
#pragma once

#include "calls.h"

void detect_interruptible_calls(void);

// Makes the call with the function, unless its thread has just missed the result of the same one.
// Returns the call's outcome.
int make_once(struct file_call *request, int (*make)(struct file_call *));
