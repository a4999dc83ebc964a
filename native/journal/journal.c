#include "journal.h"

#include "common/fd.h"
#include "gate/links.h"
#include "gate/supervisor.h"
#include "log.h"
#include "steps.h"
#include "written.h"

#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

// Limits the saved versions that the run itself made. Only an undo to one of its steps needs them.
static const long long MAX_SAVED_BETWEEN_STEPS = 4LL << 30;

static long step; // that of the records which follow
static long long saved_between_steps;

static bool is_recorded(const struct place *place) {
  return has_journal() && place->path_class.zone == GATED && !place->deep && !place->unlinked;
}

static int begin(const struct call *call) {
  lock_journal();
  long next = step_of(call);
  int error = next == step ? 0 : append_record(STEP, "", "", NULL, next);
  step = error == 0 ? next : step;
  return error;
}

void enter_step(const struct call *call) {
  if (has_journal()) {
    begin(call);
    unlock_journal();
  }
}

static int refuse(const struct call *call, int error) {
  static long told = -1;
  struct answer answer = {DONE, error, -1, ""};
  if (error > 0 && told != step) {
    told = step;
    snprintf(
        answer.notice, sizeof answer.notice,
        "refused a change, since it could not be recorded for undo: %s. The user can make room, "
        "as with berm prune",
        strerror(error));
    notify_caller(call, &answer);
  }
  unlock_journal();
  return error;
}

static int finish(int outcome) {
  unlock_journal();
  return outcome;
}

// Returns whether the version is worth saving, and otherwise what to record.
static bool needs_saving(const struct stat *status, long *saved) {
  long writer = step_that_wrote(status);
  *saved = NOT_NEEDED;
  if (writer == step || !(S_ISREG(status->st_mode) || S_ISLNK(status->st_mode))) {
    return false;
  }
  if (writer != 0 && saved_between_steps + status->st_blocks * 512 > MAX_SAVED_BETWEEN_STEPS) {
    *saved = NOT_SAVED;
    return false;
  }
  saved_between_steps += writer == 0 ? 0 : status->st_blocks * 512;
  return true;
}

static int report_unsaved(const struct call *call, const char *path) {
  return ask_recorder(call, "unsaved", path, "content", &(long){0});
}

// Whether a folder would differ if it were made again with only its permissions.
static bool has_attributes(const struct place *place) {
  SCOPED int folder = open_place(place);
  char names[1024];
  ssize_t size = listxattr(fd_path(folder).text, names, sizeof names);
  bool has = (size < 0 && errno == ERANGE) || (place->status.st_mode & (S_ISGID | S_ISVTX)) ||
             place->status.st_gid != getegid() ||
             getxattr(fd_path(place->folder).text, "system.posix_acl_default", NULL, 0) > 0;
  for (const char *name = names; !has && name < names + size; name += strlen(name) + 1) {
    has = strncmp(name, "security.", strlen("security.")) != 0; // a new folder gets its label
  }
  return has;
}

// A file with other names is saved as a copy, since a write through one would change a hard link.
static int record_deletion(const struct call *call, const struct place *place, long *saved) {
  int error = 0;
  if (needs_saving(&place->status, saved)) {
    bool links = !has_other_own_names(&place->status);
    if (!links || !save_by_link(place->path, saved)) {
      error = ask_recorder(call, links ? "link" : "copy", place->path, "", saved);
      error = error == 0 && *saved == NOT_SAVED ? report_unsaved(call, place->path) : error;
    }
  } else if (S_ISDIR(place->status.st_mode) && step_that_wrote(&place->status) != step &&
             has_attributes(place)) {
    error = ask_recorder(call, "copy", place->path, "", saved);
  }
  if (error == 0 &&
      (error = append_record(DELETED, place->path, "", &place->status, *saved)) != 0) {
    drop_saved(call, *saved);
  }
  return error;
}

static void record_failure(const struct call *call, const char *path, long saved) {
  append_record(FAILED, path, "", NULL, NOT_NEEDED);
  drop_saved(call, saved);
}

static int remove_recorded(struct file_call *request, make_change *make) {
  struct place *place = &request->target.place;
  long saved = NOT_NEEDED;
  int error = begin(request->call);
  if (error == 0 && (inspect(place) != 0 ||
                     S_ISDIR(place->status.st_mode) != (request->operation == REMOVE_FOLDER))) {
    return finish(make(request)); // which fails
  }
  if (error != 0 || (error = record_deletion(request->call, place, &saved)) != 0) {
    return refuse(request->call, error);
  }
  struct stat before = place->status;
  int outcome = make(request);
  if (outcome == 0) {
    note_removed(place->path, &before);
  } else {
    record_failure(request->call, place->path, saved);
  }
  return finish(outcome);
}

static int create_recorded(struct file_call *request, make_change *make) {
  struct place *place = &request->target.place;
  const struct place *source = &request->source.place;
  bool links = request->operation == LINK && is_recorded(source);
  int error = begin(request->call), absence = error == 0 ? inspect(place) : 0;
  if (error == 0 && absence != ENOENT) {
    // The call is not tried, since it would go unrecorded if the user removed the name meanwhile.
    return finish(absence == 0 && request->operation == OPEN && !(request->flags & O_EXCL) ? AGAIN
                  : absence == 0                                                           ? EEXIST
                                 : make(request));
  }
  if (error == 0) {
    error = links ? append_record(LINKED, source->path, place->path, &source->status, NOT_NEEDED)
                  : append_record(CREATED, place->path, "", NULL, NOT_NEEDED);
  }
  if (error != 0) {
    return refuse(request->call, error);
  }
  int outcome = make(request);
  struct stat made;
  if (outcome != 0) {
    record_failure(request->call, place->path, NOT_NEEDED);
  } else if (links) {
    note_new_name(place->path, &source->status);
  } else if (fstatat(place->folder, place->name, &made, AT_SYMLINK_NOFOLLOW) == 0) {
    note_written(place->path, &made, step, false);
  }
  return finish(outcome);
}

// A file that the host executes is copied when it is renamed. Otherwise a later run could change it
// under its new name, and an undo would move that content back.
static int record_move(const struct call *call, const struct place *source, const char *to) {
  long saved = NOT_NEEDED;
  int error = source->path_class.judged && step_that_wrote(&source->status) == 0
                  ? ask_recorder(call, "copy", source->path, "", &saved)
                  : 0;
  return error != 0 ? error
                    : append_record(MOVED, source->path, to, &source->status,
                                    saved > 0 ? saved : NOT_NEEDED);
}

// The supervisor lists what a folder holds, since only it sees the hidden files.
static int move_recorded(struct file_call *request, make_change *make) {
  const struct call *call = request->call;
  struct place *source = &request->source.place, *target = &request->target.place;
  int error = begin(call);
  bool exchanges = request->flags & RENAME_EXCHANGE, exists = error == 0 && inspect(target) == 0;
  if (error == 0 && (inspect(source) != 0 || has_no_own_name(source) || has_no_own_name(target) ||
                     (exists ? (request->flags & RENAME_NOREPLACE) ||
                                   source->status.st_ino == target->status.st_ino
                             : exchanges))) {
    return finish(make(request)); // which fails, or does nothing
  }
  bool replaces = exists && !exchanges, listed = exchanges || S_ISDIR(source->status.st_mode);
  long saved = NOT_NEEDED;
  if (error != 0 || (replaces && (error = record_deletion(call, target, &saved)) != 0)) {
    return refuse(call, error);
  }
  error = listed ? ask_recorder(call, exchanges ? "exchange" : "move", source->path, target->path,
                                &(long){0})
                 : record_move(call, source, target->path);
  int outcome = error != 0 ? error : make(request);
  if (outcome == 0 && replaces) {
    note_removed(target->path, &target->status);
  }
  if (outcome == 0 && listed) {
    note_moved_folder(source->path, target->path, exchanges);
  } else if (outcome == 0) {
    note_new_name(target->path, &source->status);
  } else if (listed) {
    ask_recorder(call, "unmove", "", "", &(long){0});
  } else if (error == 0) {
    record_failure(call, target->path, NOT_NEEDED);
    record_failure(call, source->path, NOT_NEEDED);
  }
  if (outcome != 0 && replaces) {
    record_failure(call, target->path, saved);
  }
  return error != 0 ? refuse(call, error) : finish(outcome);
}

int record_entry_change(struct file_call *request, make_change *make) {
  enum operation operation = request->operation;
  const struct place *target = &request->target.place;
  if (!is_recorded(target) || has_no_own_name(target) ||
      (operation == RENAME && !is_recorded(&request->source.place))) {
    return make(request);
  }
  return (operation == RENAME                                 ? move_recorded
          : operation == UNLINK || operation == REMOVE_FOLDER ? remove_recorded
                                                              : create_recorded)(request, make);
}

// A file that is too large to copy is saved as a hard link, and an empty inode replaces it.
static int replace_recorded(struct file_call *request) {
  struct place *place = &request->target.place;
  long saved = NOT_NEEDED;
  int error = record_deletion(request->call, place, &saved);
  if (error != 0) {
    return error;
  }
  if ((error = append_record(CREATED, place->path, "", NULL, NOT_NEEDED)) == 0 &&
      (error = replace_with_empty(place)) != 0) {
    record_failure(request->call, place->path, NOT_NEEDED);
  }
  if (error != 0) {
    record_failure(request->call, place->path, saved);
  }
  return error;
}

static int record_old_content(struct file_call *request, bool empties) {
  const struct place *place = &request->target.place;
  long saved;
  if (needs_saving(&place->status, &saved)) {
    int error = ask_recorder(request->call, "copy", place->path, "", &saved);
    if (error == 0 && saved == NOT_SAVED && empties && is_replaceable(place)) {
      return replace_recorded(request);
    }
    if (error != 0 ||
        (saved == NOT_SAVED && (error = report_unsaved(request->call, place->path)) != 0)) {
      return error;
    }
  }
  return append_record(WRITTEN, place->path, "", &place->status, saved);
}

int record_write(struct file_call *request, bool empties, make_change *make) {
  struct place *place = &request->target.place;
  if (!is_recorded(place) || !S_ISREG(place->status.st_mode)) {
    return make(request);
  }
  int error = begin(request->call);
  if (error == 0 && (inspect(place) != 0 || !S_ISREG(place->status.st_mode))) {
    return finish(AGAIN);
  }
  bool goes_on = is_being_written(&place->status) && step_that_wrote(&place->status) == step;
  if (error != 0 || (!goes_on && (error = record_old_content(request, empties)) != 0)) {
    return refuse(request->call, error);
  }
  note_written(place->path, &place->status, step, !empties && request->operation == OPEN);
  return finish(make(request));
}

// Whether a call changes more than a record's mode and time can hold.
static bool changes_attributes(const struct file_call *request) {
  const struct stat *status = &request->target.place.status;
  gid_t group = (gid_t)request->value[1];
  switch (request->operation) {
  case SET_OWNER:
    return group != (gid_t)-1 && group != status->st_gid;
  case SET_MODE:
    return S_ISDIR(status->st_mode) &&
           ((request->value[0] ^ status->st_mode) & (S_ISGID | S_ISVTX));
  default:
    return request->operation != SET_TIMES;
  }
}

// Returns whether a copy was saved, which has the old attributes and so needs a WRITTEN record.
// Without a copy, a METADATA record shows that the content is unchanged.
static bool save_attributes(const struct call *call, const struct place *place, long *saved,
                            int *error) {
  bool needed = S_ISDIR(place->status.st_mode)
                    ? step_that_wrote(&place->status) != step
                    : S_ISREG(place->status.st_mode) && needs_saving(&place->status, saved);
  *error = needed ? ask_recorder(call, "copy", place->path, "", saved) : 0;
  if (*error == 0 && needed && *saved == NOT_SAVED) {
    *error = ask_recorder(call, "unsaved", place->path, "attributes", &(long){0});
  }
  return *error == 0 && *saved > 0;
}

static int change_attributes_recorded(struct file_call *request, long saved, make_change *make) {
  struct place *place = &request->target.place;
  int error = append_record(WRITTEN, place->path, "", &place->status, saved);
  if (error != 0) {
    drop_saved(request->call, saved);
    return refuse(request->call, error);
  }
  int outcome = make(request);
  if (outcome == 0) {
    note_written(place->path, &place->status, step, false);
  } else {
    record_failure(request->call, place->path, saved);
  }
  return finish(outcome);
}

int record_metadata_change(struct file_call *request, make_change *make) {
  struct place *place = &request->target.place;
  if (!is_recorded(place) || (request->operation == SET_OWNER && !changes_attributes(request)) ||
      (request->operation == SET_TIMES && S_ISDIR(place->status.st_mode))) {
    return make(request);
  }
  int error = begin(request->call);
  if (error == 0 && (inspect(place) != 0 || (is_being_written(&place->status) &&
                                             step_that_wrote(&place->status) == step))) {
    return finish(make(request));
  }
  struct stat before = place->status;
  long saved = NOT_NEEDED;
  if (error == 0 && changes_attributes(request) &&
      save_attributes(request->call, place, &saved, &error)) {
    return change_attributes_recorded(request, saved, make);
  }
  if (error != 0 || (error = append_record(METADATA, place->path, "", &before, NOT_NEEDED)) != 0) {
    return refuse(request->call, error);
  }
  int outcome = make(request);
  if (inspect(place) == 0) {
    append_record(RESULT, place->path, "", &place->status, NOT_NEEDED);
    note_metadata(&before, &place->status);
  }
  return finish(outcome);
}
