#include "staged.h"

#include "caller.h"
#include "common/fd.h"
#include "common/process.h"
#include "gate.h"
#include "landing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { MAX_STAGED = 256, POLL_MICROSECONDS = 2000 };

// Guarded by lock_supervisor.
static struct staged {
  char *path;
  int content;        // open for reading
  int errors;         // the standard error of the process that opened it
  struct stat judged; // as of the last verdict on it
  bool landed;
} staged[MAX_STAGED];
static _Atomic size_t count;
static bool polling;
static _Atomic pid_t writers; // the process group that last opened one, while any is staged

static bool has_changed(const struct staged *file, struct stat *now) {
  return fstat(file->content, now) == 0 &&
         (now->st_size != file->judged.st_size || now->st_mode != file->judged.st_mode ||
          memcmp(&now->st_mtim, &file->judged.st_mtim, sizeof now->st_mtim) != 0);
}

static bool is_finished(const struct staged *file) {
  return take_lease(file->content, F_RDLCK) && fcntl(file->content, F_SETLEASE, F_UNLCK) == 0;
}

// A write through mmap, or within one clock tick, leaves mtime unchanged. So the last check always
// sends the content, and the supervisor skips content that it has seen.
static int submit_file(struct staged *file, bool last) {
  struct stat now;
  if (!has_changed(file, &now) && !last) {
    return 0;
  }
  struct answer answer = ask_supervisor_about_file(
      file->judged.st_mode == 0 ? "land" : "land-again", file->path, file->content);
  file->judged = now;
  return write_notice(file->errors, &answer);
}

static void forget(struct staged *file) {
  free(file->path);
  close(file->content);
  close_fd(&file->errors);
  *file = staged[--count];
  writers = count == 0 ? 0 : writers;
}

static void submit_finished(bool all) {
  for (size_t i = count; i-- > 0;) {
    if (all || is_finished(&staged[i])) {
      submit_file(&staged[i], true);
      forget(&staged[i]);
    }
  }
}

void submit_staged(bool all) {
  lock_supervisor();
  submit_finished(all);
  unlock_supervisor();
}

void submit_staged_before(const struct call *call) {
  if (writers != 0 && getpgid((pid_t)call->thread) == writers) {
    start_successor();
    submit_staged(false);
  }
}

// Not every close is gated: a shell moves its descriptor out of the range, and a process may exit
// with it open.
static void *poll_staged(void *unused) {
  for (bool more = true; more;) {
    usleep(POLL_MICROSECONDS);
    lock_supervisor();
    submit_finished(false);
    more = polling = count > 0;
    unlock_supervisor();
  }
  return unused;
}

int add_watched(const struct call *call, int fd, int flags) {
  for (int number = LAST_WATCHED; number >= FIRST_WATCHED; number--) {
    SCOPED int taken = open_descriptor(call, number);
    if (taken == -EBADF) {
      int added = add_descriptor(call, fd, flags, number);
      return added == -EBADF ? add_descriptor(call, fd, flags, -1) : added; // a low RLIMIT_NOFILE
    }
  }
  return add_descriptor(call, fd, flags, -1);
}

static struct staged *find_by_path(const char *path) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(staged[i].path, path) == 0) {
      return &staged[i];
    }
  }
  return NULL;
}

bool has_staged_files(void) { return count > 0; }

int find_staged(const char *path) {
  submit_finished(false);
  struct staged *file = find_by_path(path);
  return file == NULL ? -1 : file->content;
}

static struct staged *find_by_inode(const struct stat *wanted) {
  struct stat status;
  for (size_t i = 0; i < count; i++) {
    if (fstat(staged[i].content, &status) == 0 && status.st_ino == wanted->st_ino &&
        status.st_dev == wanted->st_dev) {
      return &staged[i];
    }
  }
  return NULL;
}

static int report_landed(const struct call *call, uint64_t address, struct staged *file) {
  struct stat status;
  if (has_changed(file, &status)) {
    file->landed = ask_supervisor_about_file("peek", file->path, file->content).verdict == PASS;
    file->judged = file->landed ? status : file->judged;
  }
  struct stat real;
  if (lstat(file->path, &real) != 0) {
    return PROCEED;
  }
  status.st_dev = real.st_dev; // vim refuses to save if it has opened another file than it named
  status.st_ino = real.st_ino;
  return write_caller_bytes(call, address, file->landed ? &real : &status, sizeof status);
}

// seccomp cannot both continue a close and fail it, so a refusal leaves the descriptor open.
int handle_watched_call(const struct call *call, int number) {
  char path = 0;
  if (number == SYS_newfstatat &&
      (read_caller_bytes(call, call->argument[1], &path, 1) || path != 0)) {
    return PROCEED;
  }
  struct place place;
  bool found = find_open(call, (int)call->argument[0], &place) == 0;
  close_place(&place);
  if (!found || !(place.unlinked || (place.path_class.judged && number == SYS_close))) {
    return PROCEED;
  }
  start_successor();
  lock_supervisor();
  struct staged *file = find_by_inode(&place.status);
  int outcome = 0;
  if (file != NULL && number != SYS_close) {
    outcome = report_landed(call, call->argument[number == SYS_fstat ? 1 : 2], file);
  } else if (file != NULL && place.status.st_size > 0) { // a shell closes an empty one early
    outcome = submit_file(file, false);
  } else if (file == NULL && !place.unlinked) {
    struct question question;
    begin_question(&question, "close", place.path);
    struct answer answer = ask_supervisor(&question, false);
    outcome = notify_caller(call, &answer);
  }
  unlock_supervisor();
  return outcome == 0 && (number == SYS_close || file == NULL) ? PROCEED : outcome;
}

static int reopen(const struct file_call *request, int content) {
  int flags = request->flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW | O_DIRECT);
  int fd = open(fd_path(content).text, flags | O_CLOEXEC);
  return fd < 0 ? -errno : fd;
}

static int pass_descriptor(struct file_call *request, int fd) {
  int added = fd < 0 ? fd : add_watched(request->call, fd, request->flags);
  close_fd(&fd);
  request->result = added;
  return added < 0 ? -added : 0;
}

int handle_staged_call(struct file_call *request) {
  submit_finished(false);
  struct staged *file = find_by_path(request->target.place.path);
  struct staged *source = has_source(request) ? find_by_path(request->source.place.path) : NULL;
  if (source != NULL) {
    submit_file(source, false);
  }
  if (file == NULL || request->operation == RENAME) {
    return UNHANDLED;
  }
  if (request->operation == OPEN) {
    return request->target.lookup == NAME_ONLY
               ? EEXIST
               : pass_descriptor(request, reopen(request, file->content));
  }
  if (request->operation == UNLINK) {
    bool unseen = file->judged.st_mode == 0 && inspect(&request->target.place) != 0;
    forget(file);
    return unseen ? 0 : UNHANDLED;
  }
  return request->operation >= TRUNCATE        ? set_metadata(request, file->content)
         : request->operation == REMOVE_FOLDER ? ENOTDIR
                                               : EEXIST;
}

int stage_open(struct file_call *request, struct answer *version) {
  int error = count == MAX_STAGED ? ENFILE : apply_caller_umask(request->call, -1, request->value);
  if (error != 0) {
    return error;
  }
  SCOPED int made = version->content >= 0 ? -1 : memfd_create("staged", MFD_CLOEXEC);
  int content = made < 0 ? version->content : made, fd = reopen(request, content);
  struct staged file = {.path = strdup(request->target.place.path),
                        .content = open(fd_path(content).text, O_RDONLY | O_CLOEXEC),
                        .errors = get_caller_stderr(request->call)};
  mode_t mask = umask(0);
  fchmod(file.content, made < 0 ? (mode_t)version->value : (mode_t)request->value[0] & ~mask);
  staged[count++] = file;
  writers = getpgid((pid_t)request->call->thread);
  int outcome = file.path == NULL || file.content < 0 ? (close_fd(&fd), ENFILE)
                                                      : pass_descriptor(request, fd);
  if (outcome != 0) {
    forget(&staged[count - 1]);
  }
  polling = polling || start_thread(poll_staged, NULL);
  return outcome;
}

void forget_staged(const char *path) {
  struct staged *file = find_by_path(path);
  if (file != NULL) {
    forget(file);
  }
}

void rename_staged(const char *from, const char *to) {
  struct staged *file = find_by_path(from);
  char *path = file == NULL ? NULL : strdup(to);
  if (path != NULL) {
    free(file->path);
    file->path = path;
  }
}
