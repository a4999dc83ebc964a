// The containers of a pod share one network namespace, and the sandbox's has no capability to leave
// it. These functions cut it off from the pod's network all the same.
#pragma once

#include "common/channel.h"

// Connects standard input and output to the supervisor, then enters new user and network namespaces
// if the runtime allows it. Call it before there is a second thread.
bool enter_pod(const char *port);

// Without a network namespace, binds every socket of this thread and its descendants to the
// loopback device. If that fails too, the supervisor finds out through the probe.
void bind_sockets_to_loopback(void);

bool binds_to_loopback(void);

void show_isolation(struct message *request); // isolation: "namespace", "loopback" or ""
void start_probe(struct message *request);    // probe ADDRESS PORT: starts to connect
void finish_probe(struct message *request);   // no-reach: fails if that has connected
