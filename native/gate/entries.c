#include "calls.h"

#include "caller.h"
#include "common/fd.h"
#include "common/reparent.h"
#include "journal/journal.h"
#include "links.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

// The folder counts, and not the entry: without mounts, a root itself lies in a folder outside.
static bool is_in_a_writable_folder(const struct place *place) {
  char folder[sizeof place->path];
  const char *slash = strrchr(place->path, '/');
  snprintf(folder, sizeof folder, "%.*s", slash == NULL ? 0 : (int)(slash - place->path),
           place->path);
  return look_up(folder).zone != OUTSIDE;
}

bool may_reparent(const struct file_call *request) {
  return has_reparenting_thread() && has_source(request) &&
         is_in_a_writable_folder(&request->source.place) &&
         is_in_a_writable_folder(&request->target.place);
}

static int make_link(struct file_call *request) {
  const struct place *source = &request->source.place, *target = &request->target.place;
  SCOPED int file = open_place(source);
  if (file < 0) {
    return -file;
  }
  int error = errno_of(linkat(AT_FDCWD, fd_path(file).text, target->folder, entry_name(target).text,
                              AT_SYMLINK_FOLLOW));
  if (error == EXDEV && may_reparent(request)) {
    error = reparent_by_link(file, target->folder, entry_name(target).text);
  }
  if (error == 0 && target->path_class.zone != FREE) { // the gate sees no unlink in a free root
    note_link(source, target, file);
  }
  return error;
}

static int move(struct file_call *request) {
  struct place *source = &request->source.place, *target = &request->target.place;
  // The grant would move along, to a path that is not in the table.
  if ((source->path_class.zone != GATED && is_above_a_grant(source->path)) ||
      (target->path_class.zone != GATED && is_above_a_grant(target->path))) {
    return EBUSY;
  }
  int error = errno_of(syscall(SYS_renameat2, source->folder, entry_name(source).text,
                               target->folder, entry_name(target).text, request->flags));
  if (error == EXDEV && may_reparent(request)) {
    error = reparent_by_rename(source->folder, entry_name(source).text, target->folder,
                               entry_name(target).text, (unsigned)request->flags);
  }
  if (error == 0 && !(request->flags & RENAME_EXCHANGE) &&
      source->status.st_ino != target->status.st_ino) {
    note_unlink(&target->status);
  }
  return error;
}

static int remove_name(struct place *place) {
  bool counts = has_own_links() && inspect(place) == 0;
  int error = errno_of(unlinkat(place->folder, entry_name(place).text, 0));
  if (error == 0 && counts) {
    note_unlink(&place->status);
  }
  return error;
}

static int make_change_of_entry(struct file_call *request) {
  struct place *place = &request->target.place;
  struct entry_name name = entry_name(place);
  bool has_mode = request->operation == MAKE_FOLDER || request->operation == MAKE_NODE;
  int error = has_mode ? apply_caller_umask(request->call, place->folder, request->value) : 0;
  if (error != 0) {
    return error;
  }
  switch (request->operation) {
  case MAKE_FOLDER:
    return errno_of(mkdirat(place->folder, name.text, (mode_t)request->value[0]));
  case MAKE_NODE:
    return errno_of(
        syscall(SYS_mknodat, place->folder, name.text, request->value[0], request->value[1]));
  case MAKE_SYMLINK:
    return errno_of(symlinkat(request->source.text, place->folder, name.text));
  case UNLINK:
    return remove_name(place);
  case REMOVE_FOLDER:
    return errno_of(unlinkat(place->folder, name.text, AT_REMOVEDIR));
  case LINK:
    return make_link(request);
  default:
    return move(request);
  }
}

int change_entry(struct file_call *request) {
  return record_entry_change(request, make_change_of_entry);
}
