// The command's state, signals and job control, which macOS shares.

#include "command.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int terminal = -1;
static pid_t command;
static bool ended;

int set_terminal(int fd) { return terminal = fd; }

void set_command(pid_t pid) {
  command = pid;
  ended = false;
}

pid_t command_pid(void) { return command; }

bool command_runs(void) { return command != 0 && !ended; }

void enter_own_group(bool foreground) {
  setpgid(0, 0);
  if (foreground) {
    tcsetpgrp(terminal, getpid());
  }
}

bool report_on_command(pid_t pid, int status) {
  if (pid != command || ended) {
    return false;
  }
  if (WIFSTOPPED(status)) {
    send_reply("stopped", WSTOPSIG(status), "", NULL, 0);
    return false;
  }
  bool exited = WIFEXITED(status);
  send_reply(exited ? "exited" : "killed", exited ? WEXITSTATUS(status) : WTERMSIG(status), "",
             NULL, 0);
  return ended = true;
}

void signal_command(struct message *request) {
  if (!command_runs()) {
    return;
  }
  pid_t group = strcmp(request->word[2], "foreground") == 0 ? tcgetpgrp(terminal) : 0;
  if (strcmp(request->word[2], "command") != 0 && (group <= 1 || group == getpgrp())) {
    group = getpgid(command);
  }
  kill(group > 1 ? -group : command, (int)number(request->word[1]));
}

void resume_command(struct message *request) {
  pid_t group = command_runs() ? getpgid(command) : -1;
  if (group <= 1) {
    return;
  }
  if (terminal >= 0 && !number(request->word[1])) {
    tcsetpgrp(terminal, getpid());
  } else if (terminal >= 0 && tcgetpgrp(terminal) == getpid()) {
    tcsetpgrp(terminal, group);
  }
  kill(-group, SIGCONT);
}
