#include "landlock.h"

#include "channel.h"
#include "kernel.h"

#include <sys/stat.h>

enum { RULE_PATH_BENEATH = 1 };

// Execute, write, read, truncate, device ioctl and Unix sockets. landlock_add_rule refuses the
// other rights on anything but a folder.
static const uint64_t FILE_RIGHTS = 1 | 2 | 4 | 1 << 14 | 1 << 15 | 1 << 16;

int create_ruleset(uint64_t file_rights, uint64_t port_rights, uint64_t scopes) {
  uint64_t handled[] = {file_rights, port_rights, scopes};
  return checked(syscall(NR_LANDLOCK_CREATE_RULESET, handled, sizeof handled, 0),
                 "create a Landlock ruleset");
}

bool add_rule(int ruleset, int fd, uint64_t rights) {
  struct stat status;
  if (!check(fd, "open the path") || !check(fstat(fd, &status), "inspect the path")) {
    return false;
  }
  struct __attribute__((packed)) {
    uint64_t rights;
    int32_t fd;
  } rule = {S_ISDIR(status.st_mode) ? rights : rights & FILE_RIGHTS, fd};
  return check(syscall(NR_LANDLOCK_ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0),
               "add a Landlock rule");
}

bool apply_ruleset(int ruleset) {
  return check(syscall(NR_LANDLOCK_RESTRICT_SELF, ruleset, 0), "apply Landlock");
}
