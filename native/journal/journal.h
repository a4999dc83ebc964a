// The journal: before each change in a gated root, the gate saves the version that would be lost,
// and logs the change. A version that the same step made is not saved. If that fails, as on a full
// disk, so does the call.
//
// The gate logs and hard-links by itself, since a question to the supervisor costs more than the
// call. link(2) cannot cross mounts, so it finds both names under a descriptor of the host's root.
#pragma once

#include "gate/calls.h"

// Each of these wraps the making of a call, whose names are locked, and returns its outcome.
typedef int make_change(struct file_call *request);

// For a call that makes, moves or removes a name.
int record_entry_change(struct file_call *request, make_change *make);
// For a file that is opened for writing, or truncated. An empty file may take a large one's place.
int record_write(struct file_call *request, bool empties, make_change *make);
int record_metadata_change(struct file_call *request, make_change *make);

// For a call that the supervisor is asked about, since it may make and record its change.
void enter_step(const struct call *call);
