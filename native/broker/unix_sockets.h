// Unix sockets. The sandbox reaches those that it has bound itself, and those that it was granted.
#pragma once

#include "common/channel.h"
#include "sockets.h"

bool begin_unix_sockets(void);
bool allow_binding(int place);
void allow_socket(struct message *request); // reachable PATH

// relay PATH SOCKET: a connection to whatever has that real path goes to a socket of Berm's
void add_relay(struct message *request);

int bind_unix(const struct call *call, int fd, const struct address *address);
int connect_unix(const struct call *call, int fd, const struct address *address);
