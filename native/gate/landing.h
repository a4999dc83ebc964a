// Sends the supervisor the content that a call would give to a file which the host executes. The
// thread must have locked the supervisor.
#pragma once

#include "calls.h"
#include "supervisor.h"

// Makes a call whose verdict was STAGE.
int stage_call(struct file_call *request, struct answer *version);

// With "land", the supervisor holds back content that is not trusted. With "peek" it holds nothing
// back, because the file may be unfinished.
struct answer ask_supervisor_about_file(const char *operation, const char *path, int file);
