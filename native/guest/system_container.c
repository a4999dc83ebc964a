#include "system_container.h"

#include "common/fd.h"
#include "init/confine.h"
#include "mount/mounts.h"

#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>

enum { HOSTNAME, UMASK, USER, GROUP, MORE_GROUPS };

// The setting is the network namespace's own. The gateway is offered at ports 53, 80 and 443.
static bool open_low_ports(void) {
  SCOPED int file = open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
  return file >= 0 && write(file, "0", 1) == 1;
}

static bool cover_read_only(const char *path) {
  SCOPED int point = open(path, AS_FOLDER);
  SCOPED int tree = clone_tree(AT_FDCWD, path, MS_RDONLY); // MOUNT_ATTR_RDONLY has this value
  return attach_at(tree, point);
}

// Otherwise execve(2) would give user 0 its capabilities again.
static bool empty_bounding_set(void) {
  unsigned long capability = 0;
  while (prctl(PR_CAPBSET_DROP, capability) == 0) {
    capability++;
  }
  return errno == EINVAL && capability > 0;
}

static bool set_groups(char **words) {
  static gid_t groups[NGROUPS_MAX];
  size_t count = 0;
  for (; words[count] != NULL && count < NGROUPS_MAX; count++) {
    groups[count] = (gid_t)number(words[count]);
  }
  return setgroups(count, groups) == 0;
}

bool enter_system_container(char **words) {
  uid_t user = (uid_t)number(words[USER]);
  gid_t group = (gid_t)number(words[GROUP]);
  umask((mode_t)strtoul(words[UMASK], NULL, 8));
  // Even with no capabilities, user 0 owns the kernel's files in /proc and /sys.
  return sethostname(words[HOSTNAME], strlen(words[HOSTNAME])) == 0 && open_low_ports() &&
         cover_read_only("/sys") && (user != 0 || cover_read_only("/proc")) &&
         empty_bounding_set() && set_groups(words + MORE_GROUPS) &&
         setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0 &&
         drop_capabilities();
}
