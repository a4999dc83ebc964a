#pragma once

// Runs one command in a live sandbox, and returns its exit status. ExecConnection.java is the other
// end.
int run_exec(char **arguments);
