#include "packer.h"

#include "archive/pack.h"
#include "common/fd.h"
#include "mounts.h"

#include <string.h>
#include <sys/wait.h>

static _Noreturn void become_packer(struct message *request, const int root[ROOTS]) {
  close(CHANNEL_FD);
  for (int stream = 0; stream < 3; stream++) {
    if (dup2(request->fd[stream], stream) < 0) {
      _exit(125);
    }
  }
  pack_outside(root, strcmp(request->word[1], "contents") == 0);
}

void start_packer(struct message *request) {
  while (waitpid(-1, NULL, WNOHANG) > 0) { // earlier packers
  }
  int root[ROOTS] = {-1, -1, -1};
  bool ok = true;
  for (size_t i = 0; ok && i < ROOTS; i++) {
    char *path = request->word[2 + i];
    ok = path[0] != '/' || (root[i] = open_written_files(path)) >= 0;
  }
  pid_t child = ok ? checked(fork(), "start a process") : -1;
  if (child == 0) {
    become_packer(request, root);
  }
  for (size_t i = 0; i < ROOTS; i++) {
    close_fd(&root[i]);
  }
  answer(child > 0);
}
