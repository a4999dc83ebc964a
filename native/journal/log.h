// The gate's two ways to a run's journal: the log, to which it appends, and a socket to the
// supervisor's dev.berm.workspace.journal.Recorder. dev.berm.workspace.journal.LogRecord describes
// the records. Only a thread that has locked the journal uses the functions below lock_journal.
#pragma once

#include "common/channel.h"
#include "common/seccomp_notify.h"

#include <sys/stat.h>

enum record {
  STEP = 'S',
  CREATED = 'N',
  WRITTEN = 'W',
  METADATA = 'C',
  DELETED = 'D',
  MOVED = 'M',
  LINKED = 'L',
  RESULT = 'A',
  FAILED = 'F',
};

// In place of the number of a saved version.
enum { NOT_NEEDED = 0, NOT_SAVED = -1 };

// Takes [log, socket] or [log, socket, the host's root, the folder of saved versions].
void set_journal_fds(struct message *greeting, size_t first_fd);
bool has_journal(void);

void lock_journal(void);
void unlock_journal(void);

// These return zero or an errno. The status may be NULL.
int append_record(enum record kind, const char *path, const char *other, const struct stat *status,
                  long saved);
// Passes any notice in the answer on to the caller.
int ask_recorder(const struct call *call, const char *request, const char *path, const char *other,
                 long *saved);

// For a request with no answer, which is dropped if the supervisor is far behind.
void notify_recorder(const char *words, size_t size);

// Gives a file a second name among the saved versions, or fails as the kernel does.
bool save_by_link(const char *path, long *saved);
void drop_saved(const struct call *call, long saved);

// Shows a reader after a kill that files were still being written at this time.
void touch_log(void);

long long nanoseconds(struct timespec time);
