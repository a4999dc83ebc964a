#include "detach.h"

#include "client/system.h"
#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

int run_detached(char **command) {
  int output[2];
  pid_t child = make_pipe(output) < 0 ? -1 : fork();
  if (child == 0) {
    dup2(output[1], STDOUT_FILENO);
    // Whoever waits for the end of a pipe that the shell left open would wait for the sandbox.
    close_from(3);
    execv(command[0], command);
  }
  if (child <= 0) {
    fail("cannot start %s: %s; close some programs, or install Berm again", command[0],
         strerror(errno));
  }
  close(output[1]);
  char text[4096];
  for (ssize_t count; (count = read(output[0], text, sizeof text)) > 0;) {
    size_t length = strnlen(text, (size_t)count);
    (void)!write(STDOUT_FILENO, text, length);
    if (length < (size_t)count) {
      return 0;
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
