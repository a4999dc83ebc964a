// Files that the host runs. A caller writes to a file in memory, and the judge gets a copy of the
// finished content, so no descriptor of the sandbox's ever leads to what the host has.
//
// Such a file gets a descriptor from a range whose close and fstat come to the gate. Git records
// the result of that fstat, and must find the same file at the path once it has closed it.
#pragma once

#include "calls.h"
#include "judge.h"

enum { FIRST_WATCHED = 960, LAST_WATCHED = 1023 }; // as in gated.txt

// Like add_descriptor. With no room in the range, the file is judged a moment after its close.
int add_watched(const struct call *call, int fd, int flags);
int handle_watched_call(const struct call *call, int number);

bool has_staged_files(void);

// These five are for a thread that has entered the judge.
// Answers a call that names a file which is still being written, and else returns UNHANDLED.
int handle_staged_call(struct file_call *request);
// Gives the caller a new staged file, which starts from the judge's version if that has one.
int stage_open(struct file_call *request, struct answer *version);
void forget_staged(const char *path);
void rename_staged(const char *from, const char *to);
// The content of a file that is still being written, or -1. The caller does not own it.
int find_staged(const char *path);

// Has a job's finished files judged before its next call. An agent reads a command's output as soon
// as the shell ends, and would miss a notice that came a moment later.
void judge_staged_before(const struct call *call);

// Has the finished files judged, or all of them.
void judge_staged(bool all);
