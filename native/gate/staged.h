// Staging, for files that the host executes. The caller writes to a memfd, and the supervisor gets
// a copy of the finished content, so no descriptor in the sandbox ever refers to the real file.
//
// A staged file gets a descriptor number in a range whose close and fstat are gated. Git records
// the result of that fstat, and must find the same inode at the path after the close.
#pragma once

#include "calls.h"
#include "supervisor.h"

enum { FIRST_WATCHED = 960, LAST_WATCHED = 1023 }; // as in gated.txt

// Like add_descriptor. With no room in the range, the file is judged a moment after its close.
int add_watched(const struct call *call, int fd, int flags);
int handle_watched_call(const struct call *call, int number);

bool has_staged_files(void);

// These five are for a thread that has locked the supervisor.
// Answers a call that names a file which is still being written, and otherwise returns UNHANDLED.
int handle_staged_call(struct file_call *request);
// Gives the caller a new staged file, which starts from the supervisor's version if that has one.
int stage_open(struct file_call *request, struct answer *version);
void forget_staged(const char *path);
void rename_staged(const char *from, const char *to);
// The content of a file that is still being written, or -1. The caller does not own it.
int find_staged(const char *path);

// Sends a process group's finished files to the supervisor before its next call. An agent reads a
// command's output as soon as the shell exits, and would miss a later notice.
void submit_staged_before(const struct call *call);

// Sends the finished files to the supervisor, or all staged files.
void submit_staged(bool all);
