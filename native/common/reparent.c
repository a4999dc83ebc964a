#include "reparent.h"

#include "channel.h"
#include "fd.h"
#include "process.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { RESULT, SOURCE, TARGET, DESCRIPTORS };

static int requests = -1, to_thread = -1;

// rename|link OLD-NAME NEW-NAME FLAGS [a pipe for the errno, source, target folder]
static int make_call(const struct message *request) {
  int source = request->fd[SOURCE], target = request->fd[TARGET];
  char *const *word = request->word;
  return errno_of(strcmp(word[0], "link") == 0
                      ? linkat(AT_FDCWD, fd_path(source).text, target, word[2], AT_SYMLINK_FOLLOW)
                      : renameat2(source, word[1], target, word[2], (unsigned)number(word[3])));
}

static void *serve_requests(void *unused) {
  for (bool open = true; open;) {
    struct message request = {0};
    open = receive_on(requests, &request);
    if (open && request.words == 4 && request.fds == DESCRIPTORS) {
      int error = make_call(&request);
      (void)!write(request.fd[RESULT], &error, sizeof error);
    }
    free_message(&request);
  }
  close(requests); // so that callers fail, and do not wait
  return unused;
}

bool start_reparenting_thread(void) {
  int ends[2];
  if (!check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair")) {
    return false;
  }
  requests = ends[0];
  to_thread = ends[1];
  return check(start_thread(serve_requests, NULL) ? 0 : -1, "start a thread");
}

bool has_reparenting_thread(void) { return to_thread >= 0; }

// A request is one short sendmsg, so those of several processes cannot interleave.
static int ask(const char *call, int source, const char *old_name, int target, const char *new_name,
               unsigned flags) {
  if (!has_reparenting_thread()) {
    return EXDEV;
  }
  char text[2 * NAME_MAX + 64];
  int ends[2], size = 1 + snprintf(text, sizeof text, "%s%c%s%c%s%c%u", call, 0, old_name, 0,
                                   new_name, 0, flags);
  if ((size_t)size > sizeof text) {
    return ENAMETOOLONG;
  }
  if (pipe2(ends, O_CLOEXEC) < 0) {
    return errno;
  }
  SCOPED int result = ends[0];
  bool sent = send_words_on(to_thread, text, (size_t)size, (int[]){ends[1], source, target},
                            DESCRIPTORS, 0);
  close(ends[1]);
  int error;
  return sent && read(result, &error, sizeof error) == sizeof error ? error : EIO;
}

int reparent_by_rename(int from, const char *old_name, int to, const char *new_name,
                       unsigned flags) {
  return ask("rename", from, old_name, to, new_name, flags);
}

int reparent_by_link(int file, int to, const char *new_name) {
  return ask("link", file, "", to, new_name, 0);
}
