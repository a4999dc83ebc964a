// Git removes its lock files on SIGTERM, and cannot on SIGKILL. A lock that is left would stop the
// user's next git command.
#pragma once

// Sends SIGTERM to each git in the sandbox, and waits up to two seconds for them. Call it while the
// gate still answers, since removing a lock file is a gated call.
void terminate_git(void);
