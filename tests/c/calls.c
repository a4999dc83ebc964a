// Makes system calls that do nothing, mostly because an argument is invalid, and prints how each
// ended. An answer that differs inside the sandbox is the filter's.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_A_TERMINAL = 9, BAD_TYPE = 0x70, COMPAT = -2 };

static const struct call {
  const char *name;
  long number, argument[3];
} CALLS[] = {
    {"tiocsti", SYS_ioctl, {NOT_A_TERMINAL, TIOCSTI}},
    {"tiocsti-high-bits", SYS_ioctl, {NOT_A_TERMINAL, TIOCSTI | 1L << 32}},
    {"tioclinux", SYS_ioctl, {NOT_A_TERMINAL, TIOCLINUX}},
    {"unshare", SYS_unshare, {CLONE_NEWUSER | 1}},
    {"clone", SYS_clone, {CLONE_NEWUSER | CLONE_FS}},
    {"clone3", SYS_clone3, {0}},
    {"setns", SYS_setns, {-1}},
    {"io_uring", SYS_io_uring_setup, {0}},
    {"add_key", SYS_add_key, {0}},
    {"keyctl", SYS_keyctl, {-1}},
    {"bpf", SYS_bpf, {-1}},
    {"mount", SYS_mount, {0}},
    {"open_tree", SYS_open_tree, {-1}},
    {"fsconfig", SYS_fsconfig, {-1}},
    {"prlimit-first", SYS_prlimit64, {1, -1, 1}},
    {"vsock", SYS_socket, {AF_VSOCK, BAD_TYPE}},
    {"packet", SYS_socket, {AF_PACKET, BAD_TYPE}},
    {"netfilter", SYS_socket, {AF_NETLINK, BAD_TYPE, 12}},
    {"sctp", SYS_socket, {AF_INET, BAD_TYPE | SOCK_SEQPACKET}},
#ifdef __x86_64__
    {"foreign-x32", 0x40000000 | SYS_getpid, {0}},
    {"foreign-i386", COMPAT, {0}},
#endif
};

static int attempt(const struct call *call) {
#ifdef __x86_64__
  if (call->number == COMPAT) {
    long number = 20; // getpid
    __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11");
    return 0;
  }
#endif
  const long *a = call->argument;
  return syscall(call->number, a[0], a[1], a[2], 0L, 0L, 0L) < 0 ? errno : 0;
}

int main(void) {
  prctl(PR_SET_DUMPABLE, 0);
  dup2(open("/dev/null", O_RDONLY), NOT_A_TERMINAL);
  for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++) {
    int status;
    if (fork() == 0) {
      _exit(attempt(&CALLS[i]));
    } else if (wait(&status) < 0) {
      return 1;
    }
    printf("%s %s\n", CALLS[i].name,
           WIFSIGNALED(status)        ? sigabbrev_np(WTERMSIG(status))
           : WEXITSTATUS(status) == 0 ? "ok"
                                      : strerrorname_np(WEXITSTATUS(status)));
  }
  return 0;
}
