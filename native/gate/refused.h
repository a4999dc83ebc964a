// Tells the supervisor of writes that fail for lack of a grant, so that it can name the grant.
// Nothing here decides a call.
#pragma once

#include "calls.h"

// Takes the outcome of finding the call's places, which are still open. If the call is bound to
// fail, this leaves the whole path in the target's place, and returns true.
bool lacks_a_grant(struct file_call *request, int found);

// refused PATH open|entry found|absent. For a thread that does not have the names locked.
void report_refused(const struct file_call *request, int found);
