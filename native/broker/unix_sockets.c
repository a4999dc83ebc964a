#include "unix_sockets.h"

#include "common/fd.h"
#include "common/fnv.h"
#include "common/landlock.h"
#include "retained_sockets.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>

enum {
  MAKE_SOCKET = 1 << 9,
  MAX_FILES = 2048,
  NAME_START = offsetof(struct sockaddr_un, sun_path)
};

// The socket files that the sandbox may connect to. Each stays open, so that its inode number
// cannot be reused for a socket of the host's.
static struct file {
  int fd;
  dev_t device;
  ino_t inode;
} file[MAX_FILES];
static size_t files;

// The latest first. They go by path, since a server that restarts makes a new socket file.
static struct relay {
  struct relay *next;
  int fd;
  char path[];
} * relays;

static int ruleset = -1;
static char prefix[32];

bool begin_unix_sockets(void) {
  unsigned long long token = 0;
  bool ok = check(getrandom(&token, sizeof token, 0), "draw a random number");
  snprintf(prefix, sizeof prefix, "berm-%016llx-", token);
  return ok && (ruleset = create_ruleset(MAKE_SOCKET, 0, 0)) >= 0;
}

bool allow_binding(int place) {
  struct stat status;
  return check(fstat(place, &status), "inspect the path") &&
         (!S_ISDIR(status.st_mode) || add_rule(ruleset, place, MAKE_SOCKET));
}

static bool has_room(void) {
  for (size_t i = files; i-- > 0;) {
    struct stat status;
    if (fstat(file[i].fd, &status) < 0 || status.st_nlink == 0) {
      close(file[i].fd);
      file[i] = file[--files];
    }
  }
  return files < MAX_FILES;
}

static bool remember(int fd) {
  struct stat status;
  int copy = files < MAX_FILES && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)
                 ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
                 : -1;
  if (copy >= 0) {
    file[files++] = (struct file){copy, status.st_dev, status.st_ino};
  }
  return copy >= 0;
}

void allow_socket(struct message *request) {
  SCOPED int fd = open_no_symlinks(request->word[1]);
  answer(check(fd >= 0 && remember(fd) ? 0 : -1, "open a granted socket"));
}

void add_relay(struct message *request) {
  int fd = open_no_symlinks(request->word[2]);
  size_t size = strlen(request->word[1]) + 1;
  struct relay *added = fd < 0 ? NULL : malloc(sizeof *added + size);
  if (added != NULL) {
    added->next = relays;
    added->fd = fd;
    memcpy(added->path, request->word[1], size);
    relays = added;
  }
  answer(check(added == NULL ? -1 : 0, "open a relay"));
}

static int find_relay(int place) {
  char path[PATH_MAX] = "";
  if (relays != NULL && readlink(fd_path(place).text, path, sizeof path - 1) > 0) {
    for (struct relay *one = relays; one != NULL; one = one->next) {
      if (strcmp(one->path, path) == 0) {
        return one->fd;
      }
    }
  }
  return -1;
}

static struct address at_path(const char *path) {
  struct address address = {.local = {.sun_family = AF_UNIX}};
  size_t length = strnlen(path, sizeof address.local.sun_path);
  memcpy(address.local.sun_path, path, length);
  address.size = (socklen_t)(NAME_START + length);
  return address;
}

// Maps an abstract name into this sandbox's own prefix. A name from getsockname has it already.
static struct address own_abstract(const struct address *given) {
  const char *name = given->space + NAME_START + 1;
  if (given->size > NAME_START + strlen(prefix) && strncmp(name, prefix, strlen(prefix)) == 0) {
    return *given;
  }
  static unsigned long long unnamed;
  unsigned long long hash = given->size == NAME_START ? unnamed++
                                                      : fnv(FNV_START, given->space + NAME_START,
                                                            given->size - NAME_START);
  char text[64];
  snprintf(text, sizeof text, "@%s%016llx", prefix, hash);
  struct address own = at_path(text);
  own.local.sun_path[0] = 0;
  return own;
}

// Binds in a child that Landlock restricts to the writable folders, wherever symbolic links lead.
static int bind_file(const struct call *call, int fd, const char *path) {
  SCOPED int start = open_start(call, AT_FDCWD, &path);
  long mask = caller_field(call, "status", "\nUmask:", 8);
  if (start < 0 || *path == 0) {
    return start < 0 ? -start : EADDRINUSE;
  }
  pid_t child = fork();
  if (child == 0) {
    struct address address = at_path(path);
    umask(mask < 0 ? 077 : (mode_t)mask);
    _exit(fchdir(start) < 0 || !apply_ruleset(ruleset)
              ? errno
              : errno_of(bind(fd, &address.any, address.size)));
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) > 0 && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                          : EAGAIN;
}

// The path may have been replaced since the bind. The new socket cannot listen until the broker
// handles its listen, so a socket that accepts a connection is a different one.
static bool refuses_connections(int place, int type) {
  SCOPED int probe = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  struct address address = at_path(fd_path(place).text);
  return connect(probe, &address.any, address.size) < 0 && errno == ECONNREFUSED;
}

static bool is_unix(const struct address *address) {
  return address->any.sa_family == AF_UNIX && address->size <= sizeof address->local;
}

int bind_unix(const struct call *call, int fd, const struct address *address) {
  const char *path = address->space + NAME_START;
  if (!is_unix(address)) {
    return EINVAL;
  }
  if (*path == 0) {
    struct address own = own_abstract(address);
    return errno_of(bind(fd, &own.any, own.size));
  }
  int error = has_room() ? bind_file(call, fd, path) : ENOBUFS;
  SCOPED int place = error == 0 ? open_named(call, AT_FDCWD, path, false) : -1;
  if (place >= 0 && refuses_connections(place, socket_option(fd, SO_TYPE))) {
    remember(place);
  }
  return error;
}

int connect_unix(const struct call *call, int fd, const struct address *address) {
  const char *path = address->space + NAME_START;
  if (!is_unix(address) || address->size == NAME_START) {
    return EINVAL;
  }
  if (*path == 0) {
    struct address own = own_abstract(address);
    return connect_in_child(call, fd, &own);
  }
  SCOPED int place = open_named(call, AT_FDCWD, path, true);
  struct stat status;
  if (place < 0 || fstat(place, &status) < 0) {
    return place < 0 ? -place : errno;
  }
  for (size_t i = 0; i < files; i++) {
    if (file[i].device == status.st_dev && file[i].inode == status.st_ino) {
      struct address exact = at_path(fd_path(place).text);
      return connect_in_child(call, fd, &exact);
    }
  }
  int relay = find_relay(place);
  if (relay >= 0) {
    struct address exact = at_path(fd_path(relay).text);
    return connect_in_child(call, fd, &exact);
  }
  return ECONNREFUSED; // as for a file that an earlier run has left, which programs then replace
}
