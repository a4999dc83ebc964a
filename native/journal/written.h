// The files that the run has written. The gate does not see write calls, so a thread records each
// file's size and mtime soon after its last writer has closed it. A later difference is then the
// user's. All but the last function need lock_journal.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// The step that gave a file its present content, or zero if the run did not.
long step_that_wrote(const struct stat *status);

// Whether the file's result is still to be recorded.
bool is_being_written(const struct stat *status);

// For a name that a step has made, or opened for writing.
void note_written(const char *path, const struct stat *status, long step, bool only_opened);
void note_new_name(const char *path, const struct stat *status);
void note_moved_folder(const char *from, const char *to, bool exchanged);
void note_metadata(const struct stat *before, const struct stat *after);
void note_removed(const char *path, const struct stat *status);

// Records the results of the files that are finished, or of all.
void record_results(bool all);
