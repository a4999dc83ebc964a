// The mount helper runs outside the sandbox. Its user owns the sandbox's user namespace, so it has
// every capability there and can mount and make sockets, while no process inside ever has one.

#include "mount_helper.h"

#include "common/channel.h"
#include "common/fd.h"
#include "launch.h"
#include "mounts.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static struct {
  int parent;
  char *name;
} cgroup[MAX_FDS];
static size_t cgroups;
static int mount_namespace = -1;

// enter [mount namespace, network namespace]
static void enter(struct message *request) {
  SCOPED int owner = ioctl(request->fd[0], NS_GET_USERNS);
  answer(check(owner, "find the user namespace") &&
         check(setns(owner, CLONE_NEWUSER), "join the user namespace") &&
         check(setns(request->fd[1], CLONE_NEWNET), "join the network namespace"));
  mount_namespace = take_fd(request, 0);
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

int run_mount_helper(void) {
  static const struct handler handlers[] = {
      {"enter", 1, 2, enter},
      {"copy-mounts", 1, 0, copy_mounts},
      {"socket", 4, 0, make_socket},
      {"cgroup", 2, 1, remember_cgroup},
      {"steps", 2, 0, run_steps},
      {"overlay", 6, 0, mount_overlay},
      {"review-overlay", 4, 0, mount_review_overlay},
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
