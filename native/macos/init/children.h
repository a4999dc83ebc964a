// Waiting for children beside descriptors.
#pragma once

#include <sys/types.h>

// Returns a descriptor that becomes readable on SIGCHLD.
int watch_children(void);

// A child that has ended or stopped. Zero or less if there is none.
pid_t next_child(int watch, int *status);
