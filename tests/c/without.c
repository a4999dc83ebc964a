// without FEATURE COMMAND...: runs a command as if the kernel lacked a feature, so that the tests
// need no switch in Berm and no change to the host. The feature landlock-N is ABI N and later.
// With once-landlock-N that is said only once, which leaves the one seccomp listener to Berm.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct feature {
  const char *name;
  unsigned call, argument, mask, value, error;
} FEATURES[] = {
    {"inotify-instances", SYS_inotify_init1, 0, 0, 0, EMFILE},
    {"inotify-watches", SYS_inotify_add_watch, 0, 0, 0, ENOSPC},
    {"landlock", 444, 0, 0, 0, ENOSYS},
    {"killable-wait", SYS_seccomp, 1, 1 << 5, 1 << 5, EINVAL},
    {"nftables", SYS_socket, 2, ~0U, 12, EPROTONOSUPPORT},
    {"overlay", 431, 1, ~0U, 0, EINVAL}, // fsconfig's flags, which only the overlay uses
    {"pidfd-getfd", 438, 0, 0, 0, EPERM},
    {"seccomp", SYS_prctl, 0, ~0U, PR_SET_SECCOMP, EINVAL},
    {"seccomp-listener", SYS_seccomp, 1, 1 << 3, 1 << 3, EINVAL},
    {"user-namespaces", SYS_clone, 0, CLONE_NEWUSER, CLONE_NEWUSER, EPERM},
};

static int intercept(const struct feature *feature, unsigned action, unsigned flags) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 8 * feature->argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, feature->mask),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->value, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof code / sizeof *code, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

static int hide(const struct feature *feature) {
  return intercept(feature, SECCOMP_RET_ERRNO | feature->error, 0);
}

// A filter can only fail a call, so a child answers the version query for as long as its parent
// lives.
static int lower_landlock(long abi, int once) {
  static const struct feature QUERY = {"", 444, 2, ~0U, 1, 0};
  long real = syscall(QUERY.call, NULL, 0, QUERY.value);
  int listener = intercept(&QUERY, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  pid_t parent = getpid();
  pid_t child = listener < 0 ? -1 : fork();
  if (child != 0) {
    return child < 0 ? -1 : close(listener);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (getppid() == parent) {
    struct seccomp_notif query = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &query) == 0) {
      struct seccomp_notif_resp reply = {.id = query.id, .val = real < abi ? real : abi};
      ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
      if (once) {
        break;
      }
    }
  }
  _exit(0);
}

int main(int argc, char **argv) {
  long abi;
  int once = argc > 2 && sscanf(argv[1], "once-landlock-%ld", &abi) == 1;
  if (argc > 2 && (once || sscanf(argv[1], "landlock-%ld", &abi) == 1) &&
      lower_landlock(abi - 1, once) == 0) {
    execvp(argv[2], argv + 2);
  }
  for (size_t i = 0; argc > 2 && i < sizeof FEATURES / sizeof *FEATURES; i++) {
    if (strcmp(argv[1], FEATURES[i].name) == 0 && hide(&FEATURES[i]) == 0) {
      execvp(argv[2], argv + 2);
    }
  }
  perror("without");
  return 99;
}
