// without FEATURE COMMAND...: runs a command as if the kernel lacked a feature, so that the tests
// need no switch in Berm and no change to the host.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct feature {
  const char *name;
  unsigned call, argument, mask, value, error;
} FEATURES[] = {
    {"landlock", 444, 0, 0, 0, ENOSYS},
    {"nftables", SYS_socket, 2, ~0U, 12, EPROTONOSUPPORT},
    {"overlay", 431, 1, ~0U, 0, EINVAL}, // fsconfig's flags, which only the overlay uses
    {"seccomp", SYS_prctl, 0, ~0U, PR_SET_SECCOMP, EINVAL},
    {"user-namespaces", SYS_clone, 0, CLONE_NEWUSER, CLONE_NEWUSER, EPERM},
};

static int hide(const struct feature *feature) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 8 * feature->argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, feature->mask),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->value, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | feature->error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof code / sizeof *code, code};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv) {
  for (size_t i = 0; argc > 2 && i < sizeof FEATURES / sizeof *FEATURES; i++) {
    if (strcmp(argv[1], FEATURES[i].name) == 0 && hide(&FEATURES[i]) == 0) {
      execvp(argv[2], argv + 2);
    }
  }
  perror("without");
  return 99;
}
