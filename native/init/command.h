// The confined command: starting it, its terminal and its signals.
#pragma once

#include "common/channel.h"

#include <sys/types.h>

void open_terminal(struct message *request);    // terminal; answers with both ends
void identify_command(struct message *request); // identify; see command.c
void start_command(struct message *request);    // see command.c
void signal_command(struct message *request);   // signal NUMBER command|group|foreground; no answer
void resume_command(struct message *request);   // resume FOREGROUND; no answer

// Zero until the command has started.
pid_t command_pid(void);

// Takes a status from waitpid, and reports it to the supervisor if it is the command's. Returns
// whether the command has just ended.
bool report_on_command(pid_t pid, int status);
