#include "launch.h"

#include "common/process.h"
#include "mounts.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t launched;

// runsc executes itself three times, and each time waits 15 ms or more in membarrier to register
// for a barrier that only its KVM platform uses. If this filter fails, runsc only starts more
// slowly.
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

void launch(struct message *request) {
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

void end_launched(void) {
  if (launched > 0) {
    kill(launched, SIGKILL);
    waitpid(launched, NULL, 0);
    launched = 0;
  }
}

void stop_launched(struct message *request) {
  (void)request;
  end_launched();
  answer(true);
}
