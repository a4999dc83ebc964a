#pragma once

// Sets this process's variables for Berm's JVM, and returns the command line that starts it.
char **prepare_jvm(char **words);
