// Hands the judge the content that a call would give a file which the host runs. These are for a
// thread that has entered the judge.
#pragma once

#include "calls.h"
#include "judge.h"

// Makes a call whose verdict was STAGE.
int stage_call(struct file_call *request, struct answer *version);

// With "land", the judge holds what is not trusted. With "peek" it leaves that, since the file may
// be unfinished.
struct answer ask_judge_about_file(const char *operation, const char *path, int file);
