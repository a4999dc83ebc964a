#include "retained_sockets.h"

#include "common/fd.h"

#include <stdio.h>
#include <sys/socket.h>

enum { MAX_RETAINED = 1024, MAX_LISTENED = 256 };

static struct retained {
  int fd, number;
  long maker;
  ino_t inode;
} retained[MAX_RETAINED];
static size_t retained_count;
static ino_t listened[MAX_LISTENED];
static size_t listens;
static bool retaining;

int socket_option(int fd, int name) {
  int value;
  return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) < 0 ? -1 : value;
}

bool has_peer(int fd) {
  struct sockaddr_storage peer;
  return socket_option(fd, SO_DOMAIN) != AF_NETLINK &&
         getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}

bool must_retain_sockets(void) {
  SCOPED int self = (int)syscall(NR_PIDFD_OPEN, getpid(), 0);
  SCOPED int copy = (int)syscall(NR_PIDFD_GETFD, self, self, 0);
  return retaining = copy < 0;
}

int make_retained_socket(const struct call *call) {
  int type = (int)call->argument[1];
  long maker = caller_pid(call);
  if (retained_count == MAX_RETAINED) {
    return ENOBUFS;
  }
  int fd = socket((int)call->argument[0], type | SOCK_CLOEXEC, (int)call->argument[2]);
  struct stat status;
  int number = fd < 0 || fstat(fd, &status) < 0 ? -errno : return_descriptor(call, fd, type);
  if (number < 0) {
    close_fd(&fd);
    return -number;
  }
  retained[retained_count++] = (struct retained){fd, number, maker, status.st_ino};
  return ANSWERED;
}

static bool is_held(const struct retained *copy) {
  char path[64];
  struct stat status;
  snprintf(path, sizeof path, "/proc/%ld/fd/%d", copy->maker, copy->number);
  return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == copy->inode;
}

// A copy that stayed would keep a connection open, or a port taken.
bool sweep_retained_sockets(void) {
  for (size_t i = retained_count; i-- > 0;) {
    bool listening = socket_option(retained[i].fd, SO_ACCEPTCONN) == 1;
    if (listening) {
      listened[listens++ % MAX_LISTENED] = retained[i].inode;
    }
    if (listening || has_peer(retained[i].fd) || !is_held(&retained[i])) {
      close(retained[i].fd);
      retained[i] = retained[--retained_count];
    }
  }
  return retained_count > 0;
}

static int find_retained(const struct call *call) {
  SCOPED int file = open_descriptor(call, (int)call->argument[0]);
  struct stat status;
  if (file < 0 || fstat(file, &status) < 0 || !S_ISSOCK(status.st_mode)) {
    return file < 0 ? file : -ENOTSOCK;
  }
  sweep_retained_sockets();
  for (size_t i = 0; i < retained_count; i++) {
    if (retained[i].inode == status.st_ino) {
      int copy = fcntl(retained[i].fd, F_DUPFD_CLOEXEC, 0);
      return copy < 0 ? -errno : copy;
    }
  }
  for (size_t i = 0; i < MAX_LISTENED; i++) {
    if (listened[i] == status.st_ino) {
      return -EISCONN;
    }
  }
  return -ENOTCONN;
}

int borrow_socket(const struct call *call) {
  return retaining ? find_retained(call) : copy_caller_fd(call, (int)call->argument[0]);
}
