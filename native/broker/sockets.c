#include "sockets.h"

#include "common/fd.h"
#include "retained_sockets.h"
#include "servers.h"
#include "unix_sockets.h"

#include <stdio.h>
#include <string.h>

enum { MAX_CONNECTORS = 256, BIND_TO_DEVICE = 62, LOOPBACK_DEVICE = 1 };

static int gateway = -1;
static size_t connectors;

void set_gateway_socket(int channel) { gateway = channel; }

void note_connector_ended(void) { connectors -= connectors > 0; }

int connect_in_child(const struct call *call, int fd, const struct address *to) {
  pid_t child = connectors < MAX_CONNECTORS ? fork() : -1;
  if (child == 0) {
    int outcome = errno_of(connect(fd, &to->any, to->size));
    close(fd);
    answer_call(call, outcome);
    _exit(0);
  }
  connectors += child > 0;
  return child < 0 ? EAGAIN : ANSWERED;
}

// Undoing SO_BINDTOIFINDEX needs CAP_NET_RAW. It applies to every address, also the wildcard.
static bool bind_to_loopback(int fd) {
  return socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
         (socket_option(fd, BIND_TO_DEVICE) == LOOPBACK_DEVICE ||
          setsockopt(fd, SOL_SOCKET, BIND_TO_DEVICE, &(int){LOOPBACK_DEVICE}, sizeof(int)) == 0);
}

// Returns an IPv4 address in its IPv4-mapped form.
static struct in6_addr host_of(const struct address *address) {
  struct in6_addr host = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
  memcpy(host.s6_addr + 12, &address->four.sin_addr, 4);
  return address->any.sa_family == AF_INET ? host : address->six.sin6_addr;
}

static bool is_local(const struct in6_addr *host) {
  return IN6_IS_ADDR_V4MAPPED(host) ? host->s6_addr[12] == 127 || host->s6_addr32[3] == 0
                                    : IN6_IS_ADDR_LOOPBACK(host) || IN6_IS_ADDR_UNSPECIFIED(host);
}

// NAME FAMILY PORT ADDRESS [socket], with no address for localhost. The answer is an errno.
static int ask_gateway(const char *name, int fd, const struct address *to) {
  struct in6_addr host = host_of(to);
  char text[96];
  int size = snprintf(text, sizeof text, "%s%c%d%c%d%c", name, 0,
                      to->any.sa_family == AF_INET ? 4 : 6, 0, ntohs(to->four.sin_port), 0);
  size += is_local(&host) ? sprintf(text + size, "-") : 0;
  for (size_t i = 0; !is_local(&host) && i < sizeof host; i++) {
    size += sprintf(text + size, "%02x", host.s6_addr[i]);
  }
  unsigned char error;
  return send_words_on(gateway, text, (size_t)size + 1, &fd, 1, 0) && read(gateway, &error, 1) == 1
             ? error
             : ENETDOWN;
}

static int connect_tcp(const struct call *call, int fd, int family, const struct address *to) {
  if (to->any.sa_family == AF_UNSPEC) {
    return connect_in_child(call, fd, to); // which disconnects
  }
  if (to->any.sa_family != family || to->size < (family == AF_INET ? sizeof to->four : 24)) {
    return to->any.sa_family != family ? EAFNOSUPPORT : EINVAL;
  }
  if (has_peer(fd) || !bind_to_loopback(fd)) {
    return has_peer(fd) ? EISCONN : EACCES;
  }
  struct in6_addr host = host_of(to);
  unsigned port = ntohs(to->four.sin_port);
  if (is_local(&host) && sandbox_serves(port)) {
    return connect_in_child(call, fd, to);
  }
  setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)); // the gateway is on IPv4
  int error = ask_gateway("connect", fd, to);
  if (error == ECONNREFUSED && is_local(&host) && host_serves(port)) {
    ask_gateway("refused", fd, to);
  }
  return error;
}

static int listen_on(int fd, int family, int queue) {
  if (family != AF_INET && family != AF_INET6) {
    return family == AF_UNIX ? errno_of(listen(fd, queue)) : EOPNOTSUPP;
  }
  return bind_to_loopback(fd) ? open_server(fd, queue) : EACCES;
}

static int use_address(const struct call *call, int fd, int family) {
  struct address address = {.size = (socklen_t)call->argument[2]};
  int error = address.size < sizeof(sa_family_t) || address.size >= sizeof address.space
                  ? EINVAL
                  : read_caller_bytes(call, call->argument[1], address.space, address.size);
  bool binds = is_call(call, "bind"), internet = family == AF_INET || family == AF_INET6;
  if (error != 0) {
    return error;
  }
  if (family == AF_UNIX) {
    return binds ? bind_unix(call, fd, &address) : connect_unix(call, fd, &address);
  }
  if (!internet && family != AF_NETLINK) {
    return EACCES;
  }
  if (binds) {
    return errno_of(bind(fd, &address.any, address.size));
  }
  return internet ? connect_tcp(call, fd, family, &address) : connect_in_child(call, fd, &address);
}

int handle_socket_call(const struct call *call) {
  bool listens = is_call(call, "listen"), connects = is_call(call, "connect");
  if (!listens && !connects && !is_call(call, "bind")) {
    return is_call(call, "socket") ? make_retained_socket(call) : UNHANDLED;
  }
  SCOPED int fd = borrow_socket(call);
  if (fd == -EISCONN || fd == -ENOTCONN) {
    return connects ? EISCONN : listens && fd == -EISCONN ? 0 : EINVAL;
  }
  int family = fd < 0 ? -1 : socket_option(fd, SO_DOMAIN);
  if (family < 0) {
    return fd < 0 ? -fd : errno;
  }
  return listens ? listen_on(fd, family, (int)call->argument[1]) : use_address(call, fd, family);
}
