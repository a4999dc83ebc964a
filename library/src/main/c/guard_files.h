// Modes, owners, times and attributes, for which Landlock has no rule. They can be changed only
// where files can be written.
#pragma once

#include "guard_call.h"

bool allow_changes(const char *path);
int take_file_call(const struct call *call);
