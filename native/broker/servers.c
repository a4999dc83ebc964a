#include "servers.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_SERVERS = 4096, LISTENING = 10 };
enum { OWN = 1, FOREIGN = 2 };

static struct server {
  ino_t inode;
  unsigned port;
  bool seen;
} server[MAX_SERVERS];
static size_t servers;

static bool note_if_own(ino_t inode, unsigned port) {
  for (size_t i = 0; i < servers; i++) {
    if (server[i].inode == inode && server[i].port == port) {
      return server[i].seen = true;
    }
  }
  return false;
}

static int read_table(const char *path, unsigned wanted) {
  FILE *table = fopen(path, "re");
  if (table == NULL) {
    return errno == ENOENT ? 0 : FOREIGN;
  }
  int found = 0;
  char line[256];
  unsigned port, state = LISTENING; // those that listen come first
  unsigned long inode;
  while (state == LISTENING && fgets(line, sizeof line, table) != NULL) {
    if (sscanf(line, "%*d: %*[0-9A-F]:%x %*s %x %*s %*s %*s %*s %*s %lu", &port, &state, &inode) ==
            3 &&
        state == LISTENING) {
      int whose = note_if_own(inode, port) ? OWN : FOREIGN;
      found |= port == wanted ? whose : 0;
    }
  }
  fclose(table);
  return found;
}

static int owners_of(unsigned port) {
  for (size_t i = 0; i < servers; i++) {
    server[i].seen = false;
  }
  return read_table("/proc/net/tcp", port) | read_table("/proc/net/tcp6", port);
}

static unsigned port_of(int fd) {
  struct sockaddr_in6 own = {0}; // the port is at the same place for IPv4
  getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own});
  return ntohs(own.sin6_port);
}

int open_server(int fd, int queue) {
  // With SO_REUSEPORT, it would get a share of the connections to the host's server.
  if (host_serves(port_of(fd))) {
    return EADDRINUSE;
  }
  for (size_t i = servers == MAX_SERVERS ? servers : 0; i-- > 0;) {
    if (!server[i].seen) {
      server[i] = server[--servers];
    }
  }
  struct stat status;
  if (servers == MAX_SERVERS || fstat(fd, &status) < 0 || listen(fd, queue) < 0) {
    return servers == MAX_SERVERS ? ENOBUFS : errno;
  }
  if (!note_if_own(status.st_ino, port_of(fd))) {
    server[servers++] = (struct server){status.st_ino, port_of(fd), true};
  }
  return 0;
}

bool sandbox_serves(unsigned port) {
  for (size_t i = 0; i < servers; i++) {
    if (server[i].port == port) {
      return owners_of(port) == OWN;
    }
  }
  return false;
}

bool host_serves(unsigned port) { return (owners_of(port) & FOREIGN) != 0; }
