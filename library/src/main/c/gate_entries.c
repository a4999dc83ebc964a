#include "gate_calls.h"

#include "gate_links.h"
#include "kernel.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>

static int make_link(struct file_call *request) {
  const struct place *source = &request->source.place, *target = &request->target.place;
  SCOPED int file = open_place(source);
  if (file < 0 || (source->slash && !S_ISDIR(source->status.st_mode))) {
    return file < 0 ? -file : ENOTDIR;
  }

  int error = outcome_of(linkat(AT_FDCWD, name_of(file).text, target->folder,
                                entry_name(target).text, AT_SYMLINK_FOLLOW));
  // A name that the judge is asked about never shares its inode with one that can be written.
  if (error == 0 && !target->standing.judged &&
      (source->unlinked ? source->status.st_nlink == 0 : !source->standing.judged)) {
    note_link(&source->status);
  }
  return error;
}

static int move(struct file_call *request) {
  struct place *source = &request->source.place, *target = &request->target.place;
  // The mount would go along, to a path at which the table does not know it.
  if ((source->standing.zone != GATED && is_above_a_gated_root(source->path)) ||
      (target->standing.zone != GATED && is_above_a_gated_root(target->path))) {
    return EBUSY;
  }
  if (request->flags == 0 && source->status.st_mode != 0 && !S_ISDIR(source->status.st_mode) &&
      source->status.st_ino != target->status.st_ino) {
    note_unlink(target);
  }
  return outcome_of(syscall(SYS_renameat2, source->folder, entry_name(source).text, target->folder,
                            entry_name(target).text, request->flags));
}

int change_entry(struct file_call *request) {
  struct place *place = &request->target.place;
  struct entry_name name = entry_name(place);
  bool has_mode = request->operation == MAKE_FOLDER || request->operation == MAKE_NODE;
  int error = has_mode ? take_umask(request->call) : 0;
  if (error != 0) {
    return error;
  }
  switch (request->operation) {
  case MAKE_FOLDER:
    return outcome_of(mkdirat(place->folder, name.text, (mode_t)request->value[0]));
  case MAKE_NODE:
    return outcome_of(
        syscall(SYS_mknodat, place->folder, name.text, request->value[0], request->value[1]));
  case MAKE_SYMLINK:
    return outcome_of(symlinkat(request->source.text, place->folder, name.text));
  case UNLINK:
    if (!place->slash) {
      note_unlink(place);
    }
    return outcome_of(unlinkat(place->folder, name.text, 0));
  case REMOVE_FOLDER:
    return outcome_of(unlinkat(place->folder, name.text, AT_REMOVEDIR));
  case LINK:
    return make_link(request);
  default:
    return move(request);
  }
}
