// The user namespace that holds both a sandbox and its container engine.
#pragma once

// NEWUIDMAP START COUNT NEWGIDMAP START COUNT PROGRAM ARGUMENT...
enum { ID_ARGUMENTS = 6 };

// Runs the program in a new user namespace that maps the user and the two ranges to themselves.
// Returns only after a failure.
int run_with_ids(char **argument);

// The same, and the program may read and remove the files of those ids.
int run_as_owner(char **argument);
