#include "file_server.h"

#include "common/fd.h"
#include "gate.h"
#include "staged.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

static char view[PATH_MAX];
static size_t view_length;

// The last close that the supervisor refused. The path is guarded by lock_supervisor.
static char refused_path[sizeof((struct place *)NULL)->path];
static atomic_int refusal;

void expect_file_server(struct message *request) {
  snprintf(view, sizeof view, "%s", request->word[1]);
  view_length = strlen(view);
  answer(true);
}

void strip_served_prefix(char *path) {
  if (view_length > 0 && strncmp(path, view, view_length) == 0 && path[view_length] == '/') {
    memmove(path, path + view_length, strlen(path + view_length) + 1);
  }
}

// The server ignores a failed close, so the refusal fails the file's next lookup instead. Git looks
// an index up as soon as it has closed it, and then gives up.
static int handle_close(const struct call *call) {
  int outcome = handle_watched_call(call, SYS_close);
  if (outcome > 0) {
    struct place place;
    lock_supervisor();
    if (find_open(call, (int)call->argument[0], &place) == 0 && !place.unlinked) {
      strcpy(refused_path, place.path);
      refusal = outcome;
    }
    unlock_supervisor();
    close_place(&place);
  }
  return PROCEED;
}

static int report_status(const struct call *call, int content) {
  struct stat status;
  if (fstat(content, &status) < 0) {
    return errno;
  }
  status.st_nlink = 1; // or the guest takes the file for deleted
  return write_caller_bytes(call, call->argument[2], &status, sizeof status);
}

// SECCOMP_IOCTL_NOTIF_ADDFD refuses an O_PATH descriptor, so such an open gets a readable one.
static int pass_descriptor(const struct call *call, int content) {
  int flags = (int)call->argument[2];
  SCOPED int fd = flags & O_PATH ? fcntl(content, F_DUPFD_CLOEXEC, 0)
                                 : open(fd_path(content).text, O_RDONLY | O_CLOEXEC);
  int added = fd < 0 ? -errno : return_descriptor(call, fd, flags);
  return added < 0 ? -added : ANSWERED;
}

// A lookup changes nothing, so the kernel may continue any that names no staged file.
static int handle_lookup(const struct call *call, int number) {
  char text[PATH_MAX];
  if ((!has_staged_files() && refusal == 0) ||
      read_caller_string(call, call->argument[1], text, sizeof text) != 0) {
    return PROCEED;
  }
  struct place place;
  int error = find_named(call, (int)call->argument[0], text, NAME_ONLY, 0, &place);
  close_place(&place);
  if (error != 0 || !place.path_class.judged) {
    return PROCEED;
  }
  start_successor();
  lock_supervisor();
  int content = find_staged(place.path), outcome = PROCEED;
  if (refusal != 0 && strcmp(place.path, refused_path) == 0) {
    outcome = atomic_exchange(&refusal, 0);
  } else if (content >= 0) {
    outcome = number == SYS_openat ? pass_descriptor(call, content) : report_status(call, content);
  }
  unlock_supervisor();
  return outcome;
}

int handle_file_server_call(const struct call *call, int number) {
  bool reads = number == SYS_openat && !(call->argument[2] & (O_ACCMODE | O_CREAT | O_TRUNC));
  return view_length == 0                    ? UNHANDLED
         : number == SYS_close               ? handle_close(call)
         : number == SYS_fstat               ? PROCEED
         : number == SYS_newfstatat || reads ? handle_lookup(call, number)
                                             : UNHANDLED;
}
