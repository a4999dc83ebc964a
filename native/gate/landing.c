#include "landing.h"

#include "common/fd.h"
#include "journal/log.h"
#include "staged.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct answer ask_supervisor_about_file(const char *operation, const char *path, int file) {
  struct stat status;
  struct answer failure = {DONE, EIO, -1, ""};
  char *content = fstat(file, &status) == 0 && status.st_size <= MAX_CONTENT
                      ? malloc((size_t)status.st_size + PATH_MAX)
                      : NULL;
  if (content == NULL) {
    snprintf(failure.notice, sizeof failure.notice,
             "a file that runs outside the sandbox may have %d MiB at most", MAX_CONTENT >> 20);
    failure.value = EFBIG;
    return failure;
  }
  ssize_t size = S_ISLNK(status.st_mode) ? readlinkat(file, "", content, PATH_MAX)
                                         : pread(file, content, (size_t)status.st_size, 0);
  struct question question;
  begin_question(&question, operation, path);
  add_number(&question, status.st_mode);
  add_number(&question, (unsigned long long)nanoseconds(status.st_mtim));
  struct answer answer =
      size < 0 ? failure : ask_supervisor_with_content(&question, content, (size_t)size);
  free(content);
  return answer;
}

static int land_link(const struct file_call *request, const char *text, size_t size) {
  struct question question;
  begin_question(&question, "land", request->target.place.path);
  add_number(&question, S_IFLNK | 0777);
  add_number(&question, 0);
  struct answer answer = ask_supervisor_with_content(&question, text, size);
  return notify_caller(request->call, &answer);
}

static int land(const struct file_call *request, int file) {
  struct answer answer = ask_supervisor_about_file("land", request->target.place.path, file);
  return notify_caller(request->call, &answer);
}

// The source is the supervisor's held version, or else what the caller could read there.
static int land_source(struct file_call *request, const struct answer *version) {
  struct place *source = &request->source.place;
  char text[PATH_MAX];
  if (version->content >= 0 && S_ISLNK((mode_t)version->value)) {
    ssize_t size = pread(version->content, text, sizeof text, 0);
    return size < 0 ? errno : land_link(request, text, (size_t)size);
  }
  if (version->content >= 0) {
    return land(request, version->content);
  }
  SCOPED int file = open_place(source);
  struct stat status;
  if (file < 0 || fstat(file, &status) < 0) {
    return file < 0 ? -file : errno;
  }
  if (!S_ISREG(status.st_mode)) {
    return S_ISLNK(status.st_mode) ? land(request, file) : EPERM;
  }
  SCOPED int readable = open(fd_path(file).text, O_RDONLY | O_CLOEXEC);
  return readable < 0 ? errno : land(request, readable);
}

// A rename becomes a copy and an unlink. AGAIN has the unlink judged as a call of its own.
static int stage_move(struct file_call *request, const struct answer *version) {
  struct place *source = &request->source.place;
  bool renames = request->operation == RENAME;

  int error = renames ? errno_of(faccessat(source->folder, ".", W_OK, 0)) : 0;
  if (error == 0) {
    forget_staged(request->target.place.path);
  }
  error = error != 0 ? error : land_source(request, version);
  if (error != 0 || !renames) {
    return error;
  }
  rename_staged(source->path, request->target.place.path);
  request->operation = UNLINK;
  request->flags = 0;
  request->target.start = request->source.start;
  strcpy(request->target.text, request->source.text);
  request->source.text[0] = 0;
  return AGAIN;
}

// The supervisor may have more rights than the caller, so those are checked here.
static int check_rights(struct file_call *request) {
  struct place *place = &request->target.place;
  int error = find_name(place);
  bool writes = request->operation == OPEN || request->operation == TRUNCATE;
  if (error != 0 || place->slash) {
    return error != 0 ? error : request->operation == OPEN ? EISDIR : ENOTDIR;
  }
  if (place->status.st_mode != 0 && request->operation == SET_MODE) {
    return place->status.st_uid == geteuid() ? 0 : EPERM;
  }
  return errno_of(
      faccessat(place->folder, writes && place->status.st_mode != 0 ? place->name : ".", W_OK, 0));
}

int stage_call(struct file_call *request, struct answer *version) {
  int error = check_rights(request);
  if (error != 0 || request->operation == OPEN) {
    return error != 0 ? error : stage_open(request, version);
  }
  if (request->operation == MAKE_SYMLINK) {
    return land_link(request, request->source.text, strlen(request->source.text));
  }
  if (version->content >= 0) {
    fchmod(version->content, (mode_t)version->value & 07777);
  }
  if (has_source(request)) {
    return stage_move(request, version);
  }
  error = version->content < 0 ? EPROTO : set_metadata(request, version->content);
  return error != 0 ? error : land(request, version->content);
}
