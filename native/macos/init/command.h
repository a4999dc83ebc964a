// The confined command: starting it, its terminal and its signals. The requests are those of
// ../../init/command.h.
#pragma once

#include "common/channel.h"

#include <sys/types.h>

void open_terminal(struct message *request);
void start_command(struct message *request);
void signal_command(struct message *request);
void resume_command(struct message *request);

// Zero unless the command is running.
pid_t command_pid(void);

// Tells the supervisor if a status is the command's, and returns whether the command has ended.
bool report_on_command(pid_t pid, int status);

// Answers that a step has failed with errno.
void refuse(const char *step);
