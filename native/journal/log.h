// The gate's access to a run's journal: the log file, to which it appends, and a socket to
// Recorder.java. LogRecord.java describes the records. The functions after lock_journal need that
// lock.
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

// Updates the log's mtime, which tells recovery after a kill until when files were being written.
void touch_log(void);

long long nanoseconds(struct timespec time);
