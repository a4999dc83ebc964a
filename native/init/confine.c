#include "confine.h"

#include "common/fd.h"
#include "common/landlock.h"
#include "common/process_tree.h"
#include "common/reparent.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { GATE_THREADS = 2 }; // one for the supervisor, and one for the command
enum { REPARENTING_THREADS = 1, ACCESS_FS_REFER = 1 << 13 };

static int ruleset = -1;
static bool confined, without_landlock, has_thread_allowance, forbids_reparenting;

void skip_landlock(void) { without_landlock = true; }

void skip_all_confinement(void) { without_landlock = confined = true; }

void create_landlock_ruleset(struct message *request) {
  uint64_t port_rights = request->words > 3 ? number(request->word[3]) : 0;
  uint64_t file_rights = number(request->word[1]);
  forbids_reparenting = !(file_rights & ACCESS_FS_REFER);
  ruleset = create_ruleset(file_rights, port_rights, number(request->word[2]));
  answer(ruleset >= 0);
}

void allow_path(struct message *request) {
  bool ok = true;
  for (size_t i = 2; ok && i < request->words; i++) {
    // Without a mount namespace, another sandbox could plant a symbolic link on the path.
    SCOPED int fd = in_host_pid_namespace() && !confined
                        ? open_no_symlinks(request->word[i])
                        : open(request->word[i], O_PATH | O_NOFOLLOW | O_CLOEXEC);
    ok = (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) ||
         add_rule(ruleset, fd, number(request->word[1]));
  }
  answer(ok);
}

void allow_stream(struct message *request) {
  answer(add_rule(ruleset, request->fd[0], number(request->word[1])));
}

void limit_processes(struct message *request) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NPROC, &limit);
  // This process counts too.
  rlim_t wanted = number(request->word[1]) + 1 + GATE_THREADS + REPARENTING_THREADS;
  has_thread_allowance = wanted < limit.rlim_max;
  limit.rlim_cur = limit.rlim_max = has_thread_allowance ? wanted : limit.rlim_max;
  answer(check(setrlimit(RLIMIT_NPROC, &limit), "limit processes"));
}

void drop_thread_allowance(bool has_gate) {
  struct rlimit limit = {0};
  if (has_thread_allowance && getrlimit(RLIMIT_NPROC, &limit) == 0) {
    limit.rlim_max -= has_gate ? 0 : GATE_THREADS;
    limit.rlim_cur = limit.rlim_max -= has_reparenting_thread() ? 0 : REPARENTING_THREADS;
    setrlimit(RLIMIT_NPROC, &limit);
  }
}

void limit_cpus(struct message *request) {
  cpu_set_t allowed, chosen;
  CPU_ZERO(&chosen);
  bool ok = check(sched_getaffinity(0, sizeof allowed, &allowed), "read the CPU affinity");
  // Starting from the current CPU spreads concurrent sandboxes over the machine.
  size_t first = (size_t)sched_getcpu();
  unsigned long long left = number(request->word[1]);
  for (size_t i = 0; ok && left > 0 && i < CPU_SETSIZE; i++) {
    size_t cpu = (first + i) % CPU_SETSIZE;
    if (CPU_ISSET(cpu, &allowed)) {
      CPU_SET(cpu, &chosen);
      left--;
    }
  }
  answer(ok && check(sched_setaffinity(0, sizeof chosen, &chosen), "set the CPU affinity"));
}

bool drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {0};
  return check(syscall(SYS_capset, &header, none), "drop capabilities");
}

void read_filter(struct message *request, struct sock_fprog *filter) {
  filter->len = 0;
  for (size_t i = 1; i < request->words && filter->len < BPF_MAXINSNS; i++) {
    uint64_t packed = number(request->word[i]);
    filter->filter[filter->len++] =
        (struct sock_filter){(uint16_t)(packed >> 48), (uint8_t)(packed >> 40),
                             (uint8_t)(packed >> 32), (uint32_t)packed};
  }
}

void confine(struct message *request) {
  static struct sock_filter code[BPF_MAXINSNS];
  struct sock_fprog filter = {0, code};
  read_filter(request, &filter);
  confined =
      drop_capabilities() &&
      check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges") &&
      check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "apply the seccomp filter") &&
      (!forbids_reparenting || start_reparenting_thread()) &&
      (without_landlock || apply_ruleset(ruleset));
  close_fd(&ruleset);
  answer(confined);
}

bool separate_from_other_commands(void) { return without_landlock || apply_ruleset(ruleset); }

bool is_confined(void) { return confined; }
