// The mount helper runs outside the sandbox. Its user owns the sandbox's user namespace, so it has
// every capability there and can mount and make sockets, while no process inside ever has one.

#include "mount_helper.h"

#include "common/channel.h"
#include "common/fd.h"
#include "common/process.h"
#include "mount_points.h"
#include "mounts.h"
#include "packer.h"

#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/nsfs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct {
  int parent;
  char *name;
} cgroup[MAX_FDS];
static size_t cgroups;
static int mount_namespace = -1, network_namespace = -1, pid_namespace = -1;
static pid_t launched;

// enter [mount namespace, network namespace, PID namespace]
static void enter(struct message *request) {
  SCOPED int owner = ioctl(request->fd[0], NS_GET_USERNS);
  answer(check(owner, "find the user namespace") &&
         check(setns(owner, CLONE_NEWUSER), "join the user namespace") &&
         check(setns(request->fd[1], CLONE_NEWNET), "join the network namespace"));
  mount_namespace = take_fd(request, 0);
  network_namespace = take_fd(request, 1);
  pid_namespace = take_fd(request, 2);
}

// namespaces: answers with the two that a container engine joins, network and PID
static void hand_out_namespaces(struct message *request) {
  (void)request;
  answer_with_fds(true, (int[]){network_namespace, pid_namespace}, 2);
}

// copy-mounts: after "enter", takes a private copy of the host's mounts to build the view from
static void copy_mounts(struct message *request) {
  (void)request;
  answer(begin_mounts(mount_namespace));
}

// socket FAMILY TYPE PROTOCOL
static void make_socket(struct message *request) {
  SCOPED int fd = socket((int)number(request->word[1]), (int)number(request->word[2]),
                         (int)number(request->word[3]));
  answer_with_fds(check(fd, "make a socket"), &fd, 1);
}

// cgroup NAME [parent folder]: removed when the supervisor ends, however it ends
static void remember_cgroup(struct message *request) {
  char *name = cgroups < MAX_FDS ? strdup(request->word[1]) : NULL;
  if (name != NULL) {
    cgroup[cgroups].name = name;
    cgroup[cgroups++].parent = take_fd(request, 0);
  }
  answer(check(name == NULL ? -1 : 0, "remember a cgroup"));
}

static void remove_cgroups(void) {
  int patience = 3000; // of 10 ms each: the kernel is still killing the tree
  for (size_t i = 0; i < cgroups; i++) {
    while (unlinkat(cgroup[i].parent, cgroup[i].name, AT_REMOVEDIR) < 0 && errno == EBUSY &&
           patience-- > 0) {
      usleep(10000);
    }
  }
}

// runsc executes itself three times, and each time waits 15 ms or more in membarrier to register
// for a barrier that only its KVM platform uses. If this filter fails, only time is lost.
static void refuse_barriers(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
        &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
}

static void become_program(struct message *request) {
  for (int stream = 0; stream < 3; stream++) {
    if (dup2(request->fd[stream], stream) < 0) {
      return;
    }
  }
  if (!join_cgroups(request, 3)) {
    return;
  }
  umask(022);
  refuse_barriers();
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
      mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0) {
    execve(request->word[2], request->word + 2, (char *[]){NULL});
  }
}

// launch FOLDER ARGUMENT... [three streams, cgroup files...]
// Runs a program such as runsc, with the sandbox's view mounted on the folder. It has the sandbox's
// network namespace, and a PID namespace that ends with the mount helper.
static void launch(struct message *request) {
  bool ok =
      expose_view(request->word[1]) &&
      check(launched = (pid_t)syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0),
            "make namespaces");
  if (ok && launched == 0) {
    become_program(request);
    perror(request->word[2]);
    _exit(125);
  }
  answer(ok);
}

static void end_launched(void) {
  if (launched > 0) {
    kill(launched, SIGKILL);
    waitpid(launched, NULL, 0);
    launched = 0;
  }
}

static void stop_launched(struct message *request) {
  (void)request;
  end_launched();
  answer(true);
}

int run_mount_helper(void) {
  static const struct handler handlers[] = {
      {"enter", 1, 3, enter},
      {"namespaces", 1, 0, hand_out_namespaces},
      {"copy-mounts", 1, 0, copy_mounts},
      {"socket", 4, 0, make_socket},
      {"cgroup", 2, 1, remember_cgroup},
      {"steps", 2, 0, run_steps},
      {"open", 3, 0, open_inside},
      {"move", 1, 2, move_inside},
      {"access", 2, 1, set_access},
      {"mount-point", 4, 1, change_mount_point},
      {"overlay", 6, 0, mount_overlay},
      {"review-overlay", 4, 0, mount_review_overlay},
      {"root-overlay", 2, 0, mount_root_overlay},
      {"layers", 7, 0, prepare_layers},
      {"resize", 3, 0, resize_upper},
      {"evict", 1, 0, evict_dentries},
      {"pack", 5, 3, start_packer},
      {"launch", 3, 3, launch},
      {"end-launched", 1, 0, stop_launched},
      {0},
  };
  while (serve(handlers)) {
  }
  end_launched();
  remove_cgroups();
  return 0;
}
