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
#include "subordinate_ids.h"

#include <grp.h>
#include <linux/nsfs.h>
#include <linux/securebits.h>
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

static bool map_range(pid_t holder, const char *table, char *const *range) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/%s", holder, table);
  SCOPED int file = open(path, O_WRONLY | O_CLOEXEC);
  return check(file < 0 ? -1 : dprintf(file, "0 %s %s\n", range[0], range[1]), "map the ids");
}

static bool map_ranges(pid_t holder, char *const *ranges) {
  return map_range(holder, "uid_map", ranges) && map_range(holder, "gid_map", ranges + 2);
}

// This comes before the engine's user namespace is made: its maker's id has every capability over
// it, which no command may have. The capabilities stay, and so does access to /proc/PID/uid_map.
static bool leave_users_ids(uid_t uid, gid_t gid) {
  return check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep the capabilities") &&
         check(setgroups(0, NULL), "leave the user's groups") &&
         check(setresgid(gid, gid, gid), "change the group") &&
         check(setresuid(uid, uid, uid), "change the user") &&
         check(prctl(PR_SET_DUMPABLE, 1), "own the files in /proc");
}

// enter UID COUNT GID COUNT STORE SOCKET [network namespace, PID namespace, stderr, cgroups...]
// Answers with /dev/fuse, of which no copy stays here: the kernel aborts the calls that wait for
// the file server only when the last one closes.
static void enter(struct message *request) {
  char *const *word = request->word;
  uid_t uid = (uid_t)number(word[1]);
  gid_t gid = (gid_t)number(word[3]);
  SCOPED int outer = ioctl(request->fd[0], NS_GET_USERNS);
  bool ok = check(dup2(request->fd[2], STDERR_FILENO), "connect the streams") &&
            check(join_cgroups(request, 3) ? 0 : -1, "join the cgroup") &&
            check(setns(outer, CLONE_NEWUSER), "join the user namespace") &&
            check(setns(request->fd[0], CLONE_NEWNET), "join the network namespace") &&
            take_host_mounts(word[5], word[6], uid, gid) && leave_users_ids(uid, gid);
  SCOPED int own = ok ? new_user_namespace(map_ranges, word + 1) : -1;
  ok = own >= 0 && check(setns(request->fd[1], CLONE_NEWPID), "join the PID namespace") &&
       check(setns(own, CLONE_NEWUSER), "join the engine's user namespace") &&
       check(unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP),
             "make namespaces") &&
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
  while (!started && serve(handlers)) {
  }
  while (wait(NULL) > 0) {
  }
  return 0;
}
