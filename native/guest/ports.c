#include "ports.h"

#include "common/fd.h"
#include "pod.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { ADDRESS_SIZE = 6, DNS_PORT = 53, CONNECT_MS = 1000, SO_ORIGINAL_DST = 80 };

static const int ON = 1;

// The content is an IPv4 address and a port, in network byte order.
static struct sockaddr_in address_in(const struct packet *packet) {
  struct sockaddr_in address = {.sin_family = AF_INET};
  memcpy(&address.sin_addr, packet->content, 4);
  memcpy(&address.sin_port, packet->content + 4, 2);
  return address;
}

// Any longer content is the path of a Unix socket.
static struct sockaddr_un path_in(const struct packet *packet) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%.*s", (int)packet->size, packet->content);
  return address;
}

static int listening_at(struct sockaddr_un address) {
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // A container that mounts the socket may run as any user.
  if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
      chmod(address.sun_path, 0666) < 0 || listen(fd, SOMAXCONN) < 0) {
    close_fd(&fd);
  }
  return fd;
}

void listen_for_host(const struct packet *packet) {
  if (packet->size > ADDRESS_SIZE) {
    add_stream(packet->stream, LISTENER, listening_at(path_in(packet)));
    return;
  }
  struct sockaddr_in address = address_in(packet);
  bool names = ntohs(address.sin_port) == DNS_PORT;
  int fd = socket(AF_INET, (names ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0);
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &ON, sizeof ON);
  if ((names && binds_to_loopback()) || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
      (!names && listen(fd, SOMAXCONN) < 0)) {
    close_fd(&fd);
  }
  add_stream(packet->stream, names ? DNS : LISTENER, fd);
}

static int connected(const void *address, socklen_t size) {
  int family = ((const struct sockaddr *)address)->sa_family, error = 0;
  int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &ON, sizeof ON);
  if (connect(fd, address, size) == 0 ||
      (errno == EINPROGRESS && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, CONNECT_MS) == 1 &&
       getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) == 0 &&
       error == 0)) {
    return fd;
  }
  close_fd(&fd);
  return -1;
}

// A development server on "localhost" may listen on IPv4 or on IPv6.
void connect_for_host(const struct packet *packet) {
  if (packet->size > ADDRESS_SIZE) {
    struct sockaddr_un path = path_in(packet);
    add_stream(packet->stream, CONNECTION, connected(&path, sizeof path));
    return;
  }
  struct sockaddr_in four = address_in(packet);
  struct sockaddr_in6 six = {
      .sin6_family = AF_INET6, .sin6_port = four.sin_port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  int fd = connected(&four, sizeof four);
  add_stream(packet->stream, CONNECTION, fd >= 0 ? fd : connected(&six, sizeof six));
}

// A lookup and its answer both start with the sender's address.
struct lookup {
  struct sockaddr_in sender;
  char message[512];
};

void answer_lookup(const struct stream *stream, const struct packet *packet) {
  const struct lookup *answer = (const struct lookup *)packet->content;
  sendto(stream->fd, answer->message, packet->size - sizeof answer->sender, 0,
         (const struct sockaddr *)&answer->sender, sizeof answer->sender);
}

static void pass_lookup(struct stream *stream) {
  struct lookup query;
  ssize_t size = recvfrom(stream->fd, query.message, sizeof query.message, 0,
                          (struct sockaddr *)&query.sender, &(socklen_t){sizeof query.sender});
  if (size > 0) {
    send_packet(stream->number, LOOKUP, &query, sizeof query.sender + (size_t)size);
  }
}

static void pass_connection(struct stream *listener) {
  static uint32_t last;
  int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
  if (fd < 0) {
    usleep(errno == EMFILE ? 10000 : 0);
    return;
  }
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &ON, sizeof ON);
  uint32_t number = ++last | 1U << 31; // the host's own numbers lack that bit
  struct {
    uint32_t listener;
    struct sockaddr_in original; // zero unless netfilter tracks the connection
  } accepted = {.listener = listener->number};
  getsockopt(fd, SOL_IP, SO_ORIGINAL_DST, &accepted.original,
             &(socklen_t){sizeof accepted.original});
  if (add_stream(number, CONNECTION, fd) != NULL) {
    send_packet(number, ACCEPTED, &accepted, sizeof accepted);
  }
}

void serve_port(struct stream *stream) {
  if (stream->kind == DNS) {
    pass_lookup(stream);
  } else {
    pass_connection(stream);
  }
}
