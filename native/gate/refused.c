#include "refused.h"

#include "caller.h"
#include "common/fd.h"
#include "gate.h"
#include "path.h"
#include "supervisor.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

static bool is_read_only(int fd) {
  struct statvfs system;
  return fstatvfs(fd, &system) == 0 && (system.f_flag & ST_RDONLY);
}

// A granted file is a mount of its own, in a folder that may be writable.
static bool is_unwritable(const struct place *place) {
  SCOPED int file = S_ISREG(place->status.st_mode) ? open_place(place) : -1;
  return place->path_class.zone == OUTSIDE || is_read_only(file >= 0 ? file : place->folder);
}

static bool has_dotted_name(const char *path) {
  const char *dot = strstr(path, "/.");
  return dot != NULL && ((dot[2] != '.' && dot[2] != '/') || has_dotted_name(dot + 2));
}

// A folder on the way is absent inside, and may exist outside. Tools meet that all the time as they
// fill the project and their dotted folders, so those paths are left out.
static bool may_exist_outside(struct file_call *request) {
  struct operand *target = &request->target;
  bool climbs = strstr(target->text, "../") != NULL;
  char folder[PATH_MAX] = "";
  if (target->text[0] != '/') {
    SCOPED int start = climbs ? open_caller_fd(request->call, target->start, O_DIRECTORY) : -1;
    if (start < 0 || read_path(start, folder) != 0) {
      return false;
    }
  }
  size_t room = sizeof target->place.path;
  return !has_dotted_name(target->text) && (climbs || look_up(target->text).zone != GATED) &&
         (size_t)snprintf(target->place.path, room, "%s/%s", folder, target->text) < room;
}

bool lacks_a_grant(struct file_call *request, int found) {
  const struct place *place = &request->target.place;
  enum operation operation = request->operation;
  bool only_reads = operation == OPEN && (request->flags & (O_ACCMODE | O_CREAT)) == O_RDONLY;
  if (operation > TRUNCATE || only_reads || request->target.by_descriptor ||
      request->target.error != 0 || !has_a_gated_root()) {
    return false;
  }
  if (found != 0) {
    return found == ENOENT && operation <= MAKE_FOLDER && may_exist_outside(request);
  }
  struct stat status;
  // An open file is a standard stream or a folder. "mkdir -p" expects EEXIST on its way down.
  return place->path_class.zone != GATED && place->file < 0 && place->path[0] == '/' &&
         strncmp(place->path, "/dev/", 5) != 0 && strncmp(place->path, "/proc/", 6) != 0 &&
         is_unwritable(place) &&
         (operation != MAKE_FOLDER ||
          fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) < 0);
}

void report_refused(const struct file_call *request, int found) {
  struct question question;
  begin_question(&question, "refused", request->target.place.path);
  add_word(&question, request->operation == OPEN ? "open" : "entry");
  add_word(&question, found == 0 ? "found" : "absent");
  start_successor();
  lock_supervisor();
  struct answer answer = ask_supervisor(&question, false);
  unlock_supervisor();
  close_fd(&answer.content);
}
