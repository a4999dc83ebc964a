// The confined command: starting it, its terminal and its signals.
#pragma once

#include "common/channel.h"

#include <sys/types.h>

void open_terminal(struct message *request);    // terminal; answers with both ends
void identify_command(struct message *request); // identify; see command.c
void start_command(struct message *request);    // see command.c
void signal_command(struct message *request);   // signal NUMBER command|group|foreground; no answer
void resume_command(struct message *request);   // resume FOREGROUND; no answer

// Unblocks every signal, for a process that is about to execute a program.
void reset_signals(void);

// Takes NAME=VALUE... "" ARGUMENT..., sets environ, and returns the arguments, or NULL for none.
char **take_environment(char **words);

// Takes the command's end of its terminal, and passes it through.
int set_terminal(int fd);

// For the command's process, so that kill(0, ...) and job control stay with the command.
void enter_own_group(bool foreground);

void set_command(pid_t pid);
pid_t command_pid(void); // zero until the command has started
bool command_runs(void);

// Takes a status from waitpid, and reports it to the supervisor if it is the command's. Returns
// whether the command has just ended.
bool report_on_command(pid_t pid, int status);
