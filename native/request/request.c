// berm-request is the "berm" on a sandbox's PATH. It hands the words of "berm request" to the
// supervisor through the gateway's proxy port, and prints the reply. RequestHandler.java is the
// other end, and does all the checking: the sandbox could write these bytes itself.
//
// $BERM_GATEWAY is PORT, or PORT:CREDENTIALS where the proxy needs a login. After an HTTP head come
// the current folder and the words, each ending with NUL. Each line of the reply is a kind, a space
// and a text. The kind is "-" for progress, and in the last line the exit status.
//
// "berm git-remote NAME URL" is git's remote helper under --push. After a head, it sends those two
// words as lines, and then only copies bytes. GitService.java is the other end.

#include "request.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 125 };

static const char USAGE[] =
    "Usage: berm request GRANT --reason TEXT [--wait SECONDS]\n"
    "Asks the user for one of: --read PATH, --write PATH, --allow-host HOST[:PORT],\n"
    "--host-port PORT, --socket PATH, --publish PORT. The status is 0 if granted, 1 if refused,\n"
    "and 2 if there is no answer yet. The file $BERM_REFUSALS explains refusals.\n";

static bool is_help(const char *word) {
  return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static int connect_to_gateway(const char *gateway) {
  struct sockaddr_in address = {
      .sin_family = AF_INET,
      .sin_port = htons((uint16_t)strtoul(gateway, NULL, 10)),
      .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
  };
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd : -1;
}

// A failure shows in the reply, which may explain why the supervisor stopped reading.
static void send_request(int fd, const char *credentials, char **words) {
  char folder[PATH_MAX];
  dprintf(fd, "REQUEST berm HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n%s%c", credentials,
          getcwd(folder, sizeof folder) ? folder : "/", 0);
  for (; *words; words++) {
    dprintf(fd, "%s%c", *words, 0);
  }
  shutdown(fd, SHUT_WR);
}

static int print_reply(FILE *reply) {
  char *line = NULL, *text = NULL;
  size_t size = 0;
  // An HTTP status line is the proxy's own refusal.
  while (reply && getline(&line, &size, reply) > 0 && line[0] != 'H' &&
         (text = strchr(line, ' '))) {
    fprintf(stderr, "berm:%s", text);
    if (line[0] != '-') {
      return (int)strtol(line, NULL, 10);
    }
  }
  fputs("berm: the run did not take the request; it may be ending\n", stderr);
  return FAILED;
}

static void copy(int from, int to) {
  static char bytes[1 << 16];
  for (ssize_t count; (count = read(from, bytes, sizeof bytes)) > 0;) {
    for (ssize_t done = 0, written; done < count; done += written) {
      if ((written = write(to, bytes + done, (size_t)(count - done))) < 0) {
        return;
      }
    }
  }
}

// A process for each direction, so that neither waits for the other.
static int relay_git(int fd, const char *credentials, char **words) {
  int on = 1; // git sends a request as several small writes, and then waits
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  dprintf(fd, "GIT berm HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n%s\n%s\n", credentials,
          words[0], words[1] ? words[1] : "");
  pid_t sender = fork();
  if (sender < 0) {
    fprintf(stderr, "berm: cannot start git's remote helper: %s\n", strerror(errno));
    return FAILED;
  }
  if (sender == 0) {
    close(STDOUT_FILENO);
    copy(STDIN_FILENO, fd);
    shutdown(fd, SHUT_WR);
    _exit(0);
  }
  copy(fd, STDOUT_FILENO);
  kill(sender, SIGKILL);
  waitpid(sender, NULL, 0);
  return 0;
}

int run_request(int argc, char **argv) {
  bool request = argc > 1 && strcmp(argv[1], "request") == 0;
  if (argc > 1 && is_help(argv[request ? 2 : 1])) {
    return fputs(USAGE, stdout) < 0;
  }
  bool git = argc > 2 && strcmp(argv[1], "git-remote") == 0;
  if (!request && !git) {
    fprintf(stderr,
            "berm: this is already inside Berm's sandbox, where only \"berm request\" works; the "
            "user can run other commands in a terminal outside\n%s",
            USAGE);
    return FAILED;
  }
  const char *gateway = getenv("BERM_GATEWAY");
  if (!gateway) {
    fputs("berm: cannot make the request: BERM_GATEWAY is not set; keep that variable\n", stderr);
    return FAILED;
  }
  int fd = connect_to_gateway(gateway);
  if (fd < 0) {
    fprintf(stderr, "berm: cannot reach the run: %s; tell the user what you need\n",
            strerror(errno));
    return FAILED;
  }
  signal(SIGPIPE, SIG_IGN);
  const char *colon = strchr(gateway, ':');
  const char *credentials = colon ? colon + 1 : "";
  if (git) {
    return relay_git(fd, credentials, argv + 2);
  }
  send_request(fd, credentials, argv + 2);
  return print_reply(fdopen(fd, "r"));
}
