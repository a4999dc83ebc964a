// The broker is init's parent where there are no namespaces. It kills the sandbox's processes when
// init or the supervisor exits, and makes the system calls that Landlock cannot restrict on behalf
// of their callers.
#pragma once

int run_broker(void);
