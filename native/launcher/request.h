// The command line of "berm exec", and the way to the sandbox that it names.
#pragma once

#include <stdbool.h>

struct request {
  const char *name, *timeout;
  bool quiet;
  char **variable, **command; // each ends with NULL
};

struct request read_request(char **arguments);

// Makes the control channel lead to a live sandbox.
void connect_to(const char *name);

void send_start(const struct request *request, const int *streams, bool terminal, bool foreground);
