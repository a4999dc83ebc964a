// A guest has only a loopback device. These listeners on it lead to the gateway.
#pragma once

#include "streams.h"

void listen_for_host(const struct packet *packet);
void connect_for_host(const struct packet *packet);
void answer_lookup(const struct stream *stream, const struct packet *packet);

// After a poll, for a LISTENER or DNS.
void serve_port(struct stream *stream);
