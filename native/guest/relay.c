#include "relay.h"

#include "common/fd.h"
#include "common/process.h"
#include "framing.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

enum { FIRST_SILENCE_SECONDS = 120, MAX_ERRORS = 1000 };

static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;
static struct {
  pid_t pid;
  int socket, errors;
} child = {-1, -1, -1};

static void send_locked(uint32_t number, enum packet_type type, const void *content, size_t size) {
  pthread_mutex_lock(&sending);
  send_packet(number, type, content, size);
  pthread_mutex_unlock(&sending);
}

static void *pass_output(void *unused) {
  static char piece[1 << 16];
  for (ssize_t size; (size = read(child.socket, piece, sizeof piece)) > 0;) {
    send_locked(0, DATA, piece, (size_t)size);
  }
  int status = 0;
  waitpid(child.pid, &status, 0);
  ssize_t size = pread(child.errors, piece, MAX_ERRORS, 0);
  send_locked((uint32_t)status, CLOSE, piece, size < 0 ? 0 : (size_t)size);
  return unused;
}

// The words end with NUL each, and the first is the program's name.
static int call_role(int (*role)(int, char **), const struct packet *request) {
  char **words = calloc(request->size + 1, sizeof *words);
  int count = 0;
  for (size_t at = 0; words != NULL && at < request->size; at += strlen(words[count++]) + 1) {
    words[count] = request->content + at;
  }
  return words == NULL ? 125 : role(count, words);
}

// The supervisor has had the previous child's CLOSE, so no thread uses its descriptors any more.
static bool start_child(int (*role)(int, char **), const struct packet *request) {
  close_fd(&child.socket);
  close_fd(&child.errors);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ||
      (child.errors = memfd_create("errors", 0)) < 0 || (child.pid = fork()) < 0) {
    return false;
  }
  if (child.pid == 0) {
    bool ok = dup2(ends[1], 0) == 0 && dup2(ends[1], 1) == 1 && dup2(child.errors, 2) == 2;
    // The child must see EOF once this process is gone.
    close(ends[0]);
    close(ends[1]);
    close_framing();
    exit(ok ? call_role(role, request) : 125);
  }
  close(ends[1]);
  child.socket = ends[0];
  return start_thread(pass_output, NULL);
}

// A child that has exited takes no input, which its CLOSE tells the supervisor.
static void pass_input(const struct packet *packet) {
  ssize_t count = 0;
  for (size_t done = 0; count >= 0 && done < packet->size; done += (size_t)count) {
    count = send(child.socket, packet->content + done, packet->size - done, MSG_NOSIGNAL);
  }
}

// Once a second at most. While the other thread sends, the supervisor hears that.
static void answer_heartbeat(void) {
  static time_t last;
  if (time(NULL) != last && pthread_mutex_trylock(&sending) == 0) {
    last = time(NULL);
    send_packet(0, CREDIT, NULL, 0);
    pthread_mutex_unlock(&sending);
  }
}

static void greet(void) {
  char folder[PATH_MAX] = "", home[PATH_MAX] = "", text[2 * PATH_MAX + 2];
  (void)!realpath(".", folder);
  (void)!realpath(getenv("HOME"), home);
  int size = snprintf(text, sizeof text, "%s%c%s", folder, 0, home);
  send_packet(getuid(), MESSAGE, text, (size_t)size + 1);
}

// Each child exits on EOF. So EOF here, or the SIGALRM after a silence, ends everything.
void run_relay(int (*role)(int, char **)) {
  if (signal(SIGALRM, SIG_DFL) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
      !open_framing()) {
    return;
  }
  greet();
  for (unsigned silence = FIRST_SILENCE_SECONDS;;) {
    alarm(silence);
    struct packet packet = receive_packet();
    if (packet.type == MESSAGE) {
      silence = packet.stream;
      if (!start_child(role, &packet)) {
        return;
      }
    } else if (packet.type == DATA) {
      pass_input(&packet);
    } else if (packet.type == END) {
      shutdown(child.socket, SHUT_WR);
    }
    free(packet.content);
    answer_heartbeat();
  }
}
