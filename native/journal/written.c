#include "written.h"

#include "common/fd.h"
#include "common/process.h"
#include "gate/links.h"
#include "gate/supervisor.h"
#include "log.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PAUSE_MICROSECONDS = 20000, PAUSE_FOR_EACH_OPEN_FILE = 1000 };

// A copy of a result lets a diff show it after the user has edited the file too. An agent's edits
// are few, and an installer's files are not worth it.
enum { MAX_COPIED_SIZE = 1 << 20, COPIES_AT_ONCE = 128, COPIES_PER_SECOND = 8 };
enum { MAX_COPIED_BYTES = 256 << 20 }; // or a dev server that runs all day would fill the disk

// A name whose result is still to be recorded.
struct pending {
  struct inode_id file;
  char *path;
  struct pending *next;
};

struct written {
  struct inode_id file;
  long step;
  const struct pending *latest; // or NULL once these hold:
  off_t size;
  long long modified;
  long long opened; // the inode's time of change, while the file is only known to have been opened
};

static void *files;
static struct pending *first, **end = &first;
static size_t pending_count;
static bool polling;

static struct written *find(struct inode_id file) {
  struct written **found = tfind(&file, &files, compare_inodes);
  return found == NULL ? NULL : *found;
}

static void forget(struct written *file) {
  if (file != NULL) {
    tdelete(file, &files, compare_inodes);
    free(file);
  }
}

static struct written *find_unchanged(const struct stat *status) {
  struct written *file = find(inode_id(status));
  return file != NULL && (file->latest != NULL || (file->size == status->st_size &&
                                                   file->modified == nanoseconds(status->st_mtim)))
             ? file
             : NULL;
}

long step_that_wrote(const struct stat *status) {
  const struct written *file = find_unchanged(status);
  return file == NULL ? 0 : file->step;
}

bool is_being_written(const struct stat *status) {
  const struct written *file = find(inode_id(status));
  return file != NULL && file->latest != NULL;
}

static void set_result(struct written *file, const struct stat *status) {
  file->size = status->st_size;
  file->modified = nanoseconds(status->st_mtim);
}

static void offer_copy(const char *path, const struct stat *status) {
  static long allowance, copied;
  static time_t since;
  time_t now = time(NULL);
  allowance += (now - since) * COPIES_PER_SECOND;
  allowance = allowance > COPIES_AT_ONCE ? COPIES_AT_ONCE : allowance;
  since = now;
  if (allowance > 0 && copied < MAX_COPIED_BYTES && S_ISREG(status->st_mode) &&
      status->st_size <= MAX_COPIED_SIZE && strstr(path, "/.git/objects/") == NULL) {
    struct question request;
    allowance--;
    copied += status->st_size + status->st_blksize;
    begin_question(&request, "result", path);
    add_number(&request, (unsigned long long)nanoseconds(status->st_mtim));
    notify_recorder(request.text, request.size);
  }
}

// Returns false if the file is still open. A result with no mode means the user replaced it.
static bool record_result(const struct pending *name, bool at_once) {
  struct stat status;
  struct written *file = find(name->file);
  if (file == NULL) {
    return true; // the run has removed it
  }
  int error = errno_of(lstat(name->path, &status));
  bool is_there =
      error == 0 && status.st_dev == name->file.device && status.st_ino == name->file.inode;
  if (is_there && S_ISREG(status.st_mode) && !at_once &&
      (has_writer(name->path, O_NOFOLLOW) || lstat(name->path, &status) < 0)) {
    return false;
  }
  if (is_there) {
    bool unwritten = file->opened == nanoseconds(status.st_ctim);
    append_record(RESULT, name->path, "", &status, unwritten);
    if (!unwritten) {
      offer_copy(name->path, &status);
    }
  }
  if (file->latest == name && is_there) {
    file->latest = NULL;
    set_result(file, &status);
  } else if (file->latest == name) {
    forget(file);
    if (error != EACCES) {
      append_record(RESULT, name->path, "", NULL, NOT_NEEDED);
    }
  }
  return true;
}

static void enqueue(struct pending *name) {
  name->next = NULL;
  *end = name;
  end = &name->next;
  pending_count++;
}

// Records the oldest names, and unlocks the journal between them. Returns how many are still open.
static size_t record_oldest(size_t count, bool at_once) {
  size_t open = 0;
  for (; count > 0 && first != NULL; count--) {
    struct pending *name = first;
    first = name->next;
    end = first == NULL ? &first : end;
    pending_count--;
    if (record_result(name, at_once)) {
      free(name->path);
      free(name);
    } else {
      enqueue(name);
      open++;
    }
    unlock_journal();
    lock_journal();
  }
  return open;
}

void record_results(bool all) {
  if (has_journal()) {
    lock_journal();
    record_oldest(pending_count, all);
    unlock_journal();
  }
}

static void *poll_written(void *unused) {
  lock_journal();
  for (size_t open = 0; pending_count > 0;) {
    size_t due = pending_count;
    unlock_journal();
    usleep((useconds_t)(PAUSE_MICROSECONDS + (open < 500 ? open : 500) * PAUSE_FOR_EACH_OPEN_FILE));
    lock_journal();
    if ((open = record_oldest(due, false)) > 0) {
      touch_log();
    }
  }
  polling = false;
  unlock_journal();
  return unused;
}

// Without memory for it, the file is forgotten, and so is saved again before its next change.
static void add_pending(struct written *file, const char *path) {
  struct pending *name = malloc(sizeof *name);
  if (name == NULL || (name->path = strdup(path)) == NULL) {
    free(name);
    forget(file);
    return;
  }
  name->file = file->file;
  file->latest = name;
  enqueue(name);
  polling = polling || start_thread(poll_written, NULL);
}

void note_written(const char *path, const struct stat *status, long step, bool only_opened) {
  struct written *file = find(inode_id(status));
  if (file == NULL && (file = calloc(1, sizeof *file)) != NULL) {
    file->file = inode_id(status);
    if (tsearch(file, &files, compare_inodes) == NULL) {
      free(file);
      return;
    }
  }
  if (file != NULL) {
    file->step = step;
    if (!only_opened || file->latest == NULL) {
      file->opened = only_opened ? nanoseconds(status->st_ctim) : 0;
    }
    if (file->latest == NULL || strcmp(file->latest->path, path) != 0) {
      add_pending(file, path);
    }
  }
}

void note_new_name(const char *path, const struct stat *status) {
  if (is_being_written(status)) {
    add_pending(find(inode_id(status)), path);
  }
}

static bool follow_move(struct pending *name, const char *from, const char *to) {
  size_t length = strlen(from);
  char *moved;
  if (strncmp(name->path, from, length) != 0 ||
      (name->path[length] != '/' && name->path[length] != 0) ||
      asprintf(&moved, "%s%s", to, name->path + length) < 0) {
    return false;
  }
  free(name->path);
  name->path = moved;
  return true;
}

void note_moved_folder(const char *from, const char *to, bool exchanged) {
  for (struct pending *name = first; name != NULL; name = name->next) {
    if (!follow_move(name, from, to) && exchanged) {
      follow_move(name, to, from);
    }
  }
}

void note_metadata(const struct stat *before, const struct stat *after) {
  struct written *file = find_unchanged(before);
  if (file != NULL) {
    set_result(file, after);
  }
}

// Forgets even a file with other names, or it would get the result of the next file at this path.
void note_removed(const char *path, const struct stat *status) {
  struct written *file = find(inode_id(status));
  if (status->st_nlink <= 1 || S_ISDIR(status->st_mode) ||
      (file != NULL && file->latest != NULL && strcmp(file->latest->path, path) == 0)) {
    forget(file);
  }
}
