#pragma once

// Builds the container engine's namespaces, starts the engine in them, and waits for its end.
int run_engine_launcher(void);
