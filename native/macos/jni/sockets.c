#include "adapters.h"
#include "macos/common/darwin.h"
#include "macos/common/errors.h"
#include "macos/common/posix.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert(SHUT_WR == 1 && SHUT_RDWR == 2 && SOCK_STREAM == 1 && SOCK_DGRAM == 2,
               "Sockets.java uses these numbers");

enum { UNIX = 1, INET = 2, INET6 = 10, SOCKET_LEVEL = 1, TCP_LEVEL = 6 };
enum { MOST_FDS = 16, CHANNEL_ROOM = 256 << 10, SEND_TRIES = 30000 };

// macOS splits the first field into a length, which it works out itself, and a family.
union address {
  struct sockaddr any;
  struct sockaddr_in6 largest;
  uint16_t linux_family;
};

static int own_family(int family) {
  return family == UNIX ? AF_UNIX : family == INET ? AF_INET : family == INET6 ? AF_INET6 : -1;
}

static int adapt_socket(int family, int type, int protocol) {
  return prepare_fd(socket(own_family(family), type & 0xf, protocol), type & LINUX_NONBLOCK);
}

static int adapt_socketpair(int family, int type, int protocol, int *ends) {
  if (socketpair(own_family(family), type & 0xf, protocol, ends) < 0) {
    return -1;
  }
  for (int i = 0; i < 2; i++) { // the usual 8 KiB would not hold a command's variables
    prepare_fd(ends[i], type & LINUX_NONBLOCK);
    setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){CHANNEL_ROOM}, sizeof(int));
    setsockopt(ends[i], SOL_SOCKET, SO_RCVBUF, &(int){CHANNEL_ROOM}, sizeof(int));
  }
  return 0;
}

// On macOS, a connection would inherit the listener's O_NONBLOCK.
static int adapt_accept4(int listener, const void *address, const void *size, int flags) {
  return address != NULL || size != NULL
             ? fail_with(EINVAL)
             : prepare_fd(accept(listener, NULL, NULL), flags & LINUX_NONBLOCK);
}

static int attach(int fd, const union address *given, bool binding) {
  if (given->linux_family == UNIX) { // UnixSockets.java names the folder by its descriptor
    const char *path = (const char *)given + sizeof given->linux_family;
    int folder, name = 0;
    return sscanf(path, "/proc/self/fd/%d/%n", &folder, &name) != 1 || name == 0
               ? fail_with(EINVAL)
               : (binding ? bind_within : connect_within)(fd, folder, path + name);
  }
  if (given->linux_family != INET && given->linux_family != INET6) {
    return fail_with(EAFNOSUPPORT);
  }
  union address own = *given;
  own.linux_family = 0;
  own.any.sa_family = (sa_family_t)own_family(given->linux_family);
  socklen_t size = given->linux_family == INET ? sizeof(struct sockaddr_in) : sizeof own.largest;
  return binding ? bind(fd, &own.any, size) : connect(fd, &own.any, size);
}

static int adapt_bind(int fd, const union address *address) { return attach(fd, address, true); }

// On Linux, connecting to no family resets a connection. Here that must wait until it is closed.
static int adapt_connect(int fd, const union address *address) {
  if (address->linux_family == 0) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  }
  return attach(fd, address, false);
}

static int relabel(int result, union address *address) {
  int family = address->any.sa_family;
  address->linux_family = family == AF_INET ? INET : family == AF_INET6 ? INET6 : UNIX;
  return result;
}

static int adapt_getsockname(int fd, union address *address, socklen_t *size) {
  return relabel(getsockname(fd, &address->any, size), address);
}

static int adapt_getsockopt(int fd, int level, int name, int *value, socklen_t *size) {
  if (level == SOCKET_LEVEL && name == 4) {
    int result = getsockopt(fd, SOL_SOCKET, SO_ERROR, value, size);
    *value = linux_error(*value);
    return result;
  }
  if (level == SOCKET_LEVEL && name == 17) {
    return peer_of(fd, &value[0], (uid_t *)&value[1]);
  }
  if (level == SOCKET_LEVEL && name == 28) {
    return relabel(getpeername(fd, (struct sockaddr *)value, size), (union address *)value);
  }
  return fail_with(ENOPROTOOPT);
}

static int adapt_setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
  if (level == TCP_LEVEL && name == 1) {
    return setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, value, size);
  }
  if (level == SOCKET_LEVEL && (name == 2 || name == 13)) {
    return setsockopt(fd, SOL_SOCKET, name == 2 ? SO_REUSEADDR : SO_LINGER, value, size);
  }
  return fail_with(ENOPROTOOPT);
}

// As ScmRights.java lays them out.
struct linux_rights {
  uint64_t length;
  int32_t level, type, fd[];
};

struct linux_message {
  uint64_t address[2];
  struct iovec *part;
  uint64_t parts;
  struct linux_rights *rights;
  uint64_t rights_room;
};

union rights {
  struct cmsghdr header;
  char room[CMSG_SPACE(MOST_FDS * sizeof(int))];
};

static long adapt_sendmsg(int fd, const struct linux_message *given) {
  size_t size = given->rights_room == 0 ? 0 : given->rights->length - sizeof *given->rights;
  union rights rights = {0};
  struct msghdr own = {.msg_iov = given->part, .msg_iovlen = 1};
  if (size > MOST_FDS * sizeof(int)) {
    return fail_with(EINVAL);
  }
  if (size > 0) {
    own.msg_control = &rights;
    own.msg_controllen = (socklen_t)CMSG_SPACE(size);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    rights.header.cmsg_len = (socklen_t)CMSG_LEN(size);
    memcpy(CMSG_DATA(&rights.header), given->rights->fd, size);
  }
  ssize_t sent;
  // With descriptors to send and no room for them, macOS fails where Linux waits.
  for (int tries = 0; (sent = sendmsg(fd, &own, 0)) < 0 && errno == EMSGSIZE && tries < SEND_TRIES;
       tries++) {
    usleep(1000);
  }
  return sent;
}

static long adapt_recvmsg(int fd, struct linux_message *given) {
  union rights rights = {0};
  struct msghdr own = {.msg_iov = given->part,
                       .msg_iovlen = 1,
                       .msg_control = &rights,
                       .msg_controllen = sizeof rights};
  ssize_t count = recvmsg(fd, &own, MSG_WAITALL);
  if (count >= 0 && own.msg_controllen >= CMSG_LEN(0) && rights.header.cmsg_type == SCM_RIGHTS) {
    // When it cuts the list short, macOS leaves the full length in the header.
    size_t length = rights.header.cmsg_len < sizeof rights ? rights.header.cmsg_len : sizeof rights;
    size_t size = length - CMSG_LEN(0);
    given->rights->length = sizeof *given->rights + size;
    memcpy(given->rights->fd, CMSG_DATA(&rights.header), size);
    for (size_t i = 0; i < size / sizeof(int); i++) {
      fcntl(given->rights->fd[i], F_SETFD, FD_CLOEXEC);
    }
  }
  return count;
}

const struct adapter SOCKET_CALLS[] = {
    ADAPTED(socket),
    ADAPTED(socketpair),
    ADAPTED(accept4),
    ADAPTED(bind),
    ADAPTED(connect),
    ADAPTED(getsockname),
    ADAPTED(getsockopt),
    ADAPTED(setsockopt),
    ADAPTED(sendmsg),
    ADAPTED(recvmsg),
    UNCHANGED(listen),
    UNCHANGED(shutdown),
    {0},
};
