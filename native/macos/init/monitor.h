// The keeper is the parent of the sandbox's first process, and is outside the sandbox. macOS has no
// process that the others cannot kill, nor one whose end takes them along, so the keeper does that.
#pragma once

// The first process's socket to the keeper. It sends one byte once it is confined, gets one back
// if the keeper can recognise it, and later sends the timeout as a long long.
enum { KEEPER_FD = 4 };

// The sandbox lives no longer than standard input is open.
int run_keeper(const char *mark, char **launch);
