// bind, listen and connect. The sandbox's servers are bound to the loopback device. A connection
// goes to one of them, or to the gateway.
#pragma once

#include "common/seccomp_notify.h"

#include <netinet/in.h>
#include <sys/un.h>

struct address {
  union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    struct sockaddr_un local;
    char space[sizeof(struct sockaddr_storage) + 1]; // so that a path always ends
  };
  socklen_t size;
};

// Takes the socket that ConnectBroker.java serves.
void set_gateway_socket(int channel);

int handle_socket_call(const struct call *call);

// Connects and answers in a child, because connect blocks while a server's backlog is full.
int connect_in_child(const struct call *call, int fd, const struct address *to);
void note_connector_ended(void);
