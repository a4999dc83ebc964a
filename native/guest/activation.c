#include "activation.h"

#include "common/fd.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { FIRST_LISTEN_FD = 3, KEPT = 600, REQUEST_MS = 1000 };

static bool is_readable(int fd, int millis) {
  return poll(&(struct pollfd){fd, POLLIN, 0}, 1, millis) == 1;
}

// Reads until EOF, and keeps the end as one line.
static void read_tail(int fd, char tail[static 2 * KEPT]) {
  size_t size = 0;
  for (ssize_t count; (count = read(fd, tail + size, KEPT)) > 0;) {
    size += (size_t)count;
    if (size >= KEPT) {
      memmove(tail, tail + size - (KEPT - 1), KEPT - 1);
      size = KEPT - 1;
    }
  }
  tail[size] = 0;
  for (char *end; (end = strchr(tail, '\n')) != NULL;) {
    *end = end[1] == 0 ? 0 : ' ';
  }
}

static void refuse_waiting_clients(int listener, const char *cause) {
  while (is_readable(listener, 0)) {
    SCOPED int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    char request[1 << 14];
    // Closing a socket with unread data would give the client ECONNRESET in place of the cause.
    if (is_readable(client, REQUEST_MS) && read(client, request, sizeof request) > 0) {
      dprintf(client,
              "HTTP/1.1 500 Internal Server Error\r\nContent-Type: text/plain\r\n"
              "Connection: close\r\n\r\nberm: %s\n",
              cause);
    }
  }
}

static bool run_once(int listener, char **command) {
  int errors[2], status;
  pid_t child = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    return false;
  }
  if (child == 0) {
    signal(SIGPIPE, SIG_DFL);
    dup2(errors[1], STDERR_FILENO);
    dup2(listener, FIRST_LISTEN_FD);
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
  }
  close(errors[1]);
  char tail[2 * KEPT], cause[3 * KEPT];
  read_tail(errors[0], tail);
  close(errors[0]);
  waitpid(child, &status, 0);
  snprintf(cause, sizeof cause, "the container engine ended with status %d%s%s",
           WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), *tail ? ": " : "",
           tail);
  dprintf(STDOUT_FILENO, "%s\n", cause);
  refuse_waiting_clients(listener, cause);
  return true;
}

void activate_on_connection(const char *path, char **command) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  signal(SIGPIPE, SIG_IGN);
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
      listen(listener, SOMAXCONN) < 0 || dprintf(STDOUT_FILENO, "\n") < 0) {
    return;
  }
  while (is_readable(listener, -1) && run_once(listener, command)) {
  }
}
