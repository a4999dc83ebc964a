// Git removes its lock files on SIGTERM, and cannot on SIGKILL. A lock that is left would stop the
// user's next git command.
#pragma once

// Asks each git that is still running inside to end, and waits a moment until it has. The gate must
// still be answering.
void terminate_git(void);
