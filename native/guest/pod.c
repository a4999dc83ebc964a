#include "pod.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/seccomp_notify.h"
#include "user_namespace.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { ADD_AND_ANSWER = 1 << 1, TRIES = 6000, REACH_MS = 50 };

static const char *isolation = "";
static int listener = -1, probe = -1;
static sem_t filtered;

static bool leave_network(void) {
  char user[16], group[16];
  snprintf(user, sizeof user, "%u", getuid());
  snprintf(group, sizeof group, "%u", getgid());
  return enter_user_namespace(user, group) && enter_network_namespace();
}

static struct sockaddr_in address_of(const char *host, const char *port) {
  return (struct sockaddr_in){AF_INET, htons((uint16_t)number(port)), {inet_addr(host)}, {0}};
}

bool enter_pod(const char *port) {
  struct sockaddr_in supervisor = address_of("127.0.0.1", port);
  for (int left = TRIES; left > 0; left--, usleep(50000)) {
    SCOPED int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&supervisor, sizeof supervisor) < 0) {
      continue;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    // A child tries first, because a user namespace cannot be left if the next step fails.
    int status = 1;
    pid_t child = fork();
    if (child == 0) {
      _exit(!leave_network());
    }
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0 && leave_network()) {
      isolation = "namespace";
    }
    return dup2(fd, 0) == 0 && dup2(fd, 1) == 1;
  }
  return false;
}

// Without CAP_NET_RAW, a socket that is bound to a device stays so, as do those that it accepts.
// Only TCP on IPv4 is safe: UDP forgets the device when it disconnects and takes another with each
// packet, and IPv6 takes another from a link-local address.
static int hand_over_socket(const struct seccomp_notif *call) {
  int family = (int)call->data.args[0], type = (int)call->data.args[1];
  int protocol = (int)call->data.args[2];
  if (family != AF_INET) {
    return EAFNOSUPPORT;
  }
  if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM ||
      (protocol != 0 && protocol != IPPROTO_TCP)) {
    return EPROTONOSUPPORT;
  }
  SCOPED int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
  struct seccomp_notif_addfd gift = {call->id, ADD_AND_ANSWER, (uint32_t)fd, 0,
                                     type & SOCK_CLOEXEC ? O_CLOEXEC : 0};
  return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3) == 0 &&
                 ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) >= 0
             ? 0
             : errno;
}

static void *make_sockets(void *unused) {
  sem_wait(&filtered);
  while (listener >= 0) {
    struct seccomp_notif call = {0};
    int error = ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0 ? 0 : hand_over_socket(&call);
    if (error != 0) {
      ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
            &(struct seccomp_notif_resp){call.id, 0, -error, 0});
    }
  }
  return unused;
}

// The main seccomp filter, applied later, denies other architectures, other families and io_uring.
// socket(2) has all its arguments in registers, so they cannot change after the check.
void bind_sockets_to_loopback(void) {
  static struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_INET, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof code / sizeof *code, code};
  if (*isolation != 0 || sem_init(&filtered, 0, 0) < 0 || !start_thread(make_sockets, NULL)) {
    return;
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  listener = create_listener(&filter);
  isolation = listener < 0 ? "" : "loopback";
  sem_post(&filtered);
}

bool binds_to_loopback(void) { return listener >= 0; }

void show_isolation(struct message *request) {
  (void)request;
  send_reply("ok", 0, isolation, NULL, 0);
}

// This thread has the same network access as a command.
void start_probe(struct message *request) {
  struct sockaddr_in far = address_of(request->word[1], request->word[2]);
  probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  bool ok = check(probe, "make a socket");
  if (ok) {
    (void)!connect(probe, (struct sockaddr *)&far, sizeof far);
  }
  answer(ok);
}

void finish_probe(struct message *request) {
  (void)request;
  struct sockaddr_in far;
  poll(&(struct pollfd){probe, POLLOUT, 0}, 1, REACH_MS);
  bool failed = getpeername(probe, (struct sockaddr *)&far, &(socklen_t){sizeof far}) < 0 &&
                errno == ENOTCONN;
  close_fd(&probe);
  send_reply(failed ? "ok" : "error", 0, "", NULL, 0);
}
