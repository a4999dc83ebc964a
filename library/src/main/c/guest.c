#include "guest.h"

#include "bridge.h"
#include "inside.h"
#include "kernel.h"
#include "pod.h"
#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool map_to_own(const char *table, const char *inner, unsigned own) {
  SCOPED int file = open(table, O_WRONLY | O_CLOEXEC);
  return dprintf(file, "%s %u 1\n", inner, own) > 0;
}

// Without root, gVisor can only start a guest as user 0, who owns the user's files there.
bool become(const char *user, const char *group) {
  unsigned uid = getuid(), gid = getgid();
  if (unshare(CLONE_NEWUSER) < 0) {
    return false;
  }
  SCOPED int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
  return (groups < 0 || write(groups, "deny", 4) == 4) &&
         map_to_own("/proc/self/uid_map", user, uid) &&
         map_to_own("/proc/self/gid_map", group, gid);
}

bool start_thread(pthread_t *thread, void *(*work)(void *), void *argument) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  errno = pthread_create(thread, NULL, work, argument);
  return sigprocmask(SIG_SETMASK, &before, NULL) == 0 && errno == 0;
}

static bool start_bridge(pthread_t *thread) {
  static int outer;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || ends[0] != CHANNEL_FD) {
    return false;
  }
  outer = ends[1];
  return start_thread(thread, run_bridge, &outer);
}

static void report_if_counted(const char *file, const char *label, const char *limit) {
  char text[512] = "";
  SCOPED int fd = open(file, O_RDONLY | O_CLOEXEC);
  const char *found = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
  if (found != NULL && found[strlen(label)] != '0') {
    say("limit", 0, limit, NULL, 0);
  }
}

// An engine's cgroup is gone before the supervisor could look at it.
static void report_limits(void) {
  if (access("/sys/fs/cgroup", F_OK) < 0) {
    return;
  }
  report_if_counted("/sys/fs/cgroup/memory.events", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/berm/memory.events", "oom_kill ", "memory");
  report_if_counted("/sys/fs/cgroup/berm/pids.events", "max ", "pids");
  report_if_counted("/sys/fs/cgroup/pids.events", "max ", "pids");
  report_if_counted("/sys/fs/cgroup/pids/pids.events", "max ", "pids");
}

static int run(const char *user, const char *group, bool in_pod) {
  pthread_t bridge;
  if (syscall(NR_CLOSE_RANGE, CHANNEL_FD, MAX_FDS - 1, 0) < 0) {
    for (int fd = CHANNEL_FD; fd < MAX_FDS; fd++) {
      close(fd);
    }
  }
  if (getpid() != 1) { // kill(-1, ...) must never run anywhere else
    fputs("berm-init: not the first process of a PID namespace\n", stderr);
    return 125;
  }
  if ((user != NULL && !become(user, group)) || prctl(PR_SET_DUMPABLE, 0) < 0 || !open_wire()) {
    perror("berm-init: set up the guest");
    return 125;
  }
  setsid(); // only a session's leader can take a terminal; an engine has made it one already
  for (char **variable = environ; *variable != NULL; variable++) {
    send_packet(0, VARIABLE, *variable, strlen(*variable));
  }
  if (!start_bridge(&bridge)) {
    perror("berm-init: start the bridge");
    return 125;
  }
  if (in_pod) {
    tie_to_loopback();
  }
  int status = run_inside(false);
  while (kill(-1, SIGKILL), wait(NULL) > 0) {
  }
  report_limits();
  close(CHANNEL_FD);
  pthread_join(bridge, NULL);
  return status;
}

int run_guest(const char *user, const char *group) { return run(user, group, false); }

int run_pod(const char *port) {
  if (!enter_pod(port)) {
    perror("berm-init: reach the pod's supervisor");
    return 125;
  }
  return run(NULL, NULL, true);
}

// Fails with the number of the word that did not come true.
void try_paths(struct message *request) {
  for (size_t i = 1; i + 1 < request->words; i += 2) {
    bool works = access(request->word[i + 1], strstr(request->word[i], "read") ? R_OK : W_OK) == 0;
    if (works == (strncmp(request->word[i], "no-", 3) == 0)) {
      say("error", (long)i, "", NULL, 0);
      return;
    }
  }
  answer(true);
}

// Connecting a datagram socket looks the route up and sends nothing. The address is for examples.
void try_route(struct message *request) {
  (void)request;
  struct sockaddr_in far = {AF_INET, htons(9), {htonl(0xc0000201)}, {0}};
  SCOPED int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  bool routed = connect(fd, (struct sockaddr *)&far, sizeof far) == 0;
  say(routed ? "error" : "ok", 0, "", NULL, 0);
}

void show_file(struct message *request) {
  char text[128] = "";
  SCOPED int file = open(request->word[1], O_RDONLY | O_CLOEXEC);
  (void)!read(file, text, sizeof text - 1);
  text[strcspn(text, "\n")] = 0;
  say("ok", 0, text, NULL, 0);
}

void show_landlock(struct message *request) {
  (void)request;
  long abi = syscall(NR_LANDLOCK_CREATE_RULESET, NULL, 0, 1);
  say("ok", abi < 0 ? 0 : abi, "", NULL, 0);
}

void try_stat(struct message *request) {
  (void)request;
  struct stat status;
  answer(check(fstatat(AT_FDCWD, "/", &status, AT_NO_AUTOMOUNT), "inspect a file"));
}

static void make_parents(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = 0;
    mkdir(path, 0755);
  }
}

void put_file(struct message *request) {
  make_parents(request->word[1]);
  SCOPED int file = open(request->word[1], O_WRONLY | O_CLOEXEC);
  answer(check(file, "open a setting") &&
         check(write(file, request->word[2], strlen(request->word[2])), "change a setting"));
}

// Each look at a shared path costs several trips to the host, so it is opened once.
void graft(struct message *request) {
  char *target = request->word[2];
  make_parents(target);
  struct stat source;
  SCOPED int tree =
      (int)syscall(NR_OPEN_TREE, AT_FDCWD, request->word[1], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
  bool ok = check(tree, "find the source") && check(fstat(tree, &source), "inspect the source");
  (void)(ok && S_ISDIR(source.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0));
  answer(ok && check(syscall(NR_MOVE_MOUNT, tree, "", AT_FDCWD, target,
                             MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS),
                     "bind it"));
}
