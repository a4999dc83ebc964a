#pragma once

// Starts the JVM as a child, and is its client. Ends as the JVM ends, by its status or its signal.
int run_supervised(char **words);
