// The parent of a first process that has no namespaces. It ends the tree, whoever dies first, and
// makes the system calls that Landlock cannot judge on behalf of their callers.
#pragma once

int run_broker(void);
