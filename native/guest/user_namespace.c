#include "user_namespace.h"

#include "common/fd.h"

#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static bool map_to_own(const char *table, const char *inner, unsigned own) {
  SCOPED int file = open(table, O_WRONLY | O_CLOEXEC);
  return dprintf(file, "%s %u 1\n", inner, own) > 0;
}

bool enter_user_namespace(const char *user, const char *group) {
  unsigned uid = getuid(), gid = getgid();
  if (unshare(CLONE_NEWUSER) < 0) {
    return false;
  }
  SCOPED int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
  return (groups < 0 || write(groups, "deny", 4) == 4) &&
         map_to_own("/proc/self/uid_map", user, uid) &&
         map_to_own("/proc/self/gid_map", group, gid);
}

bool enter_network_namespace(void) {
  if (unshare(CLONE_NEWNET) < 0) {
    return false;
  }
  SCOPED int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  struct ifreq card = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  // gVisor's is up from the start, and takes no such request.
  return ioctl(fd, SIOCSIFFLAGS, &card) == 0 ||
         (ioctl(fd, SIOCGIFFLAGS, &card) == 0 && (card.ifr_flags & IFF_UP));
}
