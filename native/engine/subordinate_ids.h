// The user namespace that holds both a sandbox and its container engine.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Makes a user namespace beneath this one, and returns it or -1. Only a process outside may map a
// range, so `map` is given a child that holds the namespace meanwhile.
int new_user_namespace(bool (*map)(pid_t holder, char *const *ranges), char *const *ranges);

// NEWUIDMAP START COUNT NEWGIDMAP START COUNT PROGRAM ARGUMENT...
enum { ID_ARGUMENTS = 6 };

// Gives the program, as descriptor 4, a user namespace that maps the user and the two ranges to
// themselves. Returns only after a failure.
int run_with_ids(char **argument);

// Runs the program in such a namespace, where it may read and remove the files of those ids.
int run_as_owner(char **argument);
