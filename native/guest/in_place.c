#include "in_place.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "machine.h"
#include "user_namespace.h"

#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { LOCK, COPY, ALIAS };

bool try_namespaces(void) {
  return enter_user_namespace("0", "0") && unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET) == 0;
}

// A kernel with tunnel drivers gives every namespace a device of each, which is down.
static bool has_only_loopback(void) {
  SCOPED int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct if_nameindex *devices = if_nameindex();
  for (struct if_nameindex *at = devices; at != NULL && at->if_name != NULL; at++) {
    struct ifreq device = {0};
    snprintf(device.ifr_name, sizeof device.ifr_name, "%s", at->if_name);
    if (ioctl(fd, SIOCGIFFLAGS, &device) < 0 ||
        (device.ifr_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
      fprintf(stderr, "the service has left it the network device %s\n", at->if_name);
      if_freenameindex(devices);
      return false;
    }
  }
  if (devices == NULL) {
    perror("cannot list the network devices");
    return false;
  }
  if_freenameindex(devices);
  return true;
}

// The first line of a table is its heading. Only a table that is `optional` may be absent.
static bool has_no_socket(const char *table, const char *mark, bool optional) {
  FILE *rows = fopen(table, "re");
  bool none = rows != NULL || (optional && errno == ENOENT);
  char row[512];
  for (int i = 0; none && rows != NULL && fgets(row, sizeof row, rows) != NULL; i++) {
    none = i == 0 || strstr(row, mark) == NULL;
  }
  if (rows != NULL) {
    fclose(rows);
  }
  if (!none) {
    fprintf(stderr, "the service has left it a socket that may lead out, by %s\n", table);
  }
  return none;
}

// Sends nothing. With no device and no other program's socket, a packet has nowhere to go, whatever
// the routes and netfilter do with it. 00010000 is __SO_ACCEPTCON.
static bool is_network_closed(void) {
  static const char *const OPTIONAL[] = {"/proc/net/tcp6", "/proc/net/udp6", "/proc/net/raw",
                                         "/proc/net/raw6", "/proc/net/packet"};
  bool closed = has_only_loopback() && has_no_socket("/proc/net/tcp", "", false) &&
                has_no_socket("/proc/net/udp", "", false) &&
                has_no_socket("/proc/net/unix", " 00010000 ", false);
  for (size_t i = 0; closed && i < sizeof OPTIONAL / sizeof *OPTIONAL; i++) {
    closed = has_no_socket(OPTIONAL[i], "", true);
  }
  return closed;
}

bool enter_in_place(char **words) {
  if (!is_network_closed()) {
    return false;
  }
  set_host_pid_namespace();
  // This takes CHANNEL_FD, so that the descriptor that stays open does not.
  SCOPED int lock = open(words[LOCK], O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  int refusals = open("refusals", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  set_refusal_file(refusals);
  // Signals are blocked, as process 1 of a PID namespace would ignore them.
  bool ok = lock >= 0 && refusals >= 0 && flock(lock, LOCK_SH) == 0 &&
            symlink(words[COPY], words[ALIAS]) == 0 && block_all_signals() &&
            prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
  pid_t first = ok ? fork() : -1;
  if (first > 0) {
    int status = 0;
    waitpid(first, &status, WUNTRACED); // a stopped init would enforce no limit
    kill_tree();
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : 125);
  }
  if (first < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
    perror("cannot start without namespaces");
    return false;
  }
  return true;
}
