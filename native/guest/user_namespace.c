#include "user_namespace.h"

#include "common/fd.h"

#include <sched.h>
#include <stdio.h>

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
