// The engine is as untrusted as the command. Its user namespace maps only subordinate ids, so it
// owns none of the user's files, processes or cgroups, and has no capability over the sandbox's
// network namespace. This process stays in the host's PID namespace, where neither can see it, and
// gives up the user's id before it puts a child into the sandbox's.

#include "launch.h"

#include "common/channel.h"
#include "common/fd.h"
#include "common/process.h"
#include "first_process.h"
#include "init/confine.h"
#include "root.h"

#include <grp.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct sock_filter code[BPF_MAXINSNS];
static struct sock_fprog filter = {0, code};
static bool started;

// filter INSTRUCTION...; no answer
static void keep_filter(struct message *request) { read_filter(request, &filter); }

static int open_proc_file(pid_t pid, const char *name, int flags) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return open(path, flags | O_CLOEXEC);
}

static bool map_range(pid_t pid, const char *table, char *const *range) {
  SCOPED int file = open_proc_file(pid, table, O_WRONLY);
  return check(file < 0 ? -1 : dprintf(file, "0 %s %s\n", range[0], range[1]), "map the ids");
}

// Only a process in the parent namespace may map a range, so a child holds the new one meanwhile.
static int new_user_namespace(char *const *ranges) {
  int hold[2];
  if (!check(pipe(hold), "make a pipe")) {
    return -1;
  }
  pid_t child = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
  if (child == 0) {
    close(hold[1]);
    _exit(read(hold[0], &(char){0}, 1) < 0);
  }
  bool ok = check(child, "make a user namespace") && map_range(child, "uid_map", ranges) &&
            map_range(child, "gid_map", ranges + 2);
  int made = ok ? checked(open_proc_file(child, "ns/user", O_RDONLY), "hold the namespace") : -1;
  close(hold[0]);
  close(hold[1]);
  wait(NULL);
  return made;
}

// Bubblewrap's user namespace owns the network namespace, and its parent has the subordinate ids.
static bool join_common_parent(int network) {
  SCOPED int owner = ioctl(network, NS_GET_USERNS);
  SCOPED int parent = ioctl(owner, NS_GET_PARENT);
  return check(setns(parent, CLONE_NEWUSER), "join the outer user namespace");
}

// enter UID COUNT GID COUNT STORE SOCKET [network namespace, PID namespace, stderr, cgroup
// files...] Answers with /dev/fuse, of which no copy stays here: the kernel aborts the calls that
// wait for the file server only when the last one closes.
static void enter(struct message *request) {
  char *const *word = request->word;
  bool ok = check(dup2(request->fd[2], STDERR_FILENO), "connect the streams") &&
            check(join_cgroups(request, 3) ? 0 : -1, "join the cgroup") &&
            join_common_parent(request->fd[0]);
  SCOPED int own = ok ? new_user_namespace(word + 1) : -1;
  ok = own >= 0 && check(setns(request->fd[0], CLONE_NEWNET), "join the network namespace") &&
       check(setns(request->fd[1], CLONE_NEWPID), "join the PID namespace") &&
       take_host_mounts(word[5], word[6], (uid_t)number(word[1]), (gid_t)number(word[3])) &&
       check(setns(own, CLONE_NEWUSER), "join the engine's user namespace") &&
       check(unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP),
             "make namespaces") &&
       check(setgroups(0, NULL), "leave the user's groups") &&
       check(setresgid(0, 0, 0), "change the group") &&
       check(setresuid(0, 0, 0), "change the user") &&
       check(prctl(PR_SET_DUMPABLE, 0), "forbid tracing");
  SCOPED int fuse = ok ? create_root() : -1;
  answer_with_fds(fuse >= 0, &fuse, 1);
}

// The kernel makes a PID namespace only beneath the caller's own, so this runs in a short-lived
// child inside the sandbox's, where process 1 is the sandbox's init.
static int clone_first_process(struct message *request) {
  cpu_set_t cpus;
  pid_t first = -1;
  if (check(sched_getaffinity(1, sizeof cpus, &cpus), "read the CPU affinity") &&
      check(sched_setaffinity(0, sizeof cpus, &cpus), "set the CPU affinity")) {
    first = (pid_t)syscall(SYS_clone, CLONE_NEWPID | CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    check(first, "make a PID namespace");
  }
  if (first < 0) {
    answer(false);
  }
  return first == 0 ? run_first_process(request, &filter) : 0;
}

// start STORE RUN SOCKET NAME=VALUE... "" ARGUMENT... [listener, any pipe for reports of memory]
// The paths are places inside. The file server must be running.
static void start(struct message *request) {
  started = true;
  pid_t child = enter_root(request->word + 1) ? checked(fork(), "fork") : -1;
  if (child == 0) {
    _exit(clone_first_process(request));
  }
  if (child < 0) {
    answer(false);
  }
}

int run_engine_launcher(void) {
  static const struct handler handlers[] = {
      {"filter", 2, 0, keep_filter},
      {"enter", 7, 3, enter},
      {"start", 6, 1, start},
      {0},
  };
  signal(SIGCHLD, SIG_DFL);
  while (!started && serve(handlers)) {
  }
  while (wait(NULL) > 0) {
  }
  return 0;
}
