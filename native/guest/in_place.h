// A hosted sandbox may forbid namespaces. There the commands run in place, in the copy of the
// files, and InPlaceView.java has Landlock keep them to it.
#pragma once

#include <stdbool.h>

// Whether machine.h can work. It changes this process, which should then exit.
bool try_namespaces(void);

// Takes LOCK COPY ALIAS, and makes ALIAS a link to COPY. Fails unless the network namespace is
// closed and empty. Returns in a child, whose descendants end with it. The caller's process holds a
// shared flock(2) on LOCK until then. After a failure it has printed the cause.
bool enter_in_place(char **words);
