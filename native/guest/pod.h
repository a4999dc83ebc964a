// In a pod, the sandbox's container shares its network with the supervisor's, and has no privilege
// with which to leave it. These cut it off all the same.
#pragma once

#include "common/channel.h"

#include <stdbool.h>

// Makes a connection to the supervisor the standard input and output. Then it takes a network
// namespace, if the runtime allows one. Call it before there is any other thread.
bool enter_pod(const char *port);

// Where there was no namespace, ties every socket of this thread and its descendants to the
// loopback. If neither works, the supervisor finds that out by try_reach.
void bind_sockets_to_loopback(void);

bool binds_to_loopback(void);

void show_isolation(struct message *request); // isolation: "namespace", "loopback" or ""
void try_reach(struct message *request);      // no-reach ADDRESS PORT: fails if it can connect
