#include "job.h"

#include "screen.h"
#include "system.h"
#include "terminal.h"

#include <termios.h>

// A guest's last output, such as leaving the full screen, can arrive after the news of its stop.
enum { LAST_OUTPUT_MS = 10 };

static const int RELAYED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
                              SIGTERM, SIGTSTP, SIGCONT, SIGWINCH};

static bool asked_to_stop;

void raise_default(int number, bool with_group) {
  sigset_t one, before;
  sigemptyset(&one);
  sigaddset(&one, number);
  struct sigaction handler;
  sigaction(number, NULL, &handler);
  if (handler.sa_handler != SIG_IGN) {
    signal(number, SIG_DFL);
  }
  kill(with_group ? 0 : getpid(), number);
  sigprocmask(SIG_UNBLOCK, &one, &before);
  sigprocmask(SIG_SETMASK, &before, NULL);
  sigaction(number, &handler, NULL);
}

int catch_signals(void) {
  sigset_t caught;
  sigemptyset(&caught);
  for (size_t i = 0; i < sizeof RELAYED / sizeof *RELAYED; i++) {
    struct sigaction now;
    if (sigaction(RELAYED[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN) { // as under nohup
      sigaddset(&caught, RELAYED[i]);
    }
  }
  return watch_signals(&caught);
}

static void resume(bool foreground) { send_reply("resume", foreground, "", NULL, 0); }

void relay_signal(int number) {
  asked_to_stop |= number == SIGTSTP;
  if (number == SIGCONT) {
    // After a SIGSTOP, which cannot be caught, the shell has reset the terminal's modes.
    resume((is_claimed() || is_shared()) && share_terminal());
    return;
  }
  if (number == SIGWINCH) {
    copy_size();
  }
  // The others come from a terminal, which would have sent them to the whole job.
  bool alone = number == SIGTERM || number == SIGUSR1 || number == SIGUSR2;
  // The kernel sends SIGWINCH itself, but only to a command in the foreground of its terminal.
  if (number != SIGWINCH || (has_terminal() && !is_claimed() && !is_shared())) {
    send_reply("signal", number, alone ? "command" : "group", NULL, 0);
  }
}

void follow_stop(int stop, raise_function *stop_job) {
  bool asked = asked_to_stop;
  asked_to_stop = false;
  if (has_terminal() && (stop == SIGTTIN || stop == SIGTTOU)) {
    // The command wants the terminal. In the background, the job waits for it as the command would.
    if (!is_foreground()) {
      drain_output(LAST_OUTPUT_MS);
      stop_job(stop, false);
    }
    if (!claim_terminal()) {
      usleep(100000); // an orphaned process group cannot stop, and would spin
    }
    resume(is_claimed());
  } else if (has_terminal() || asked) {
    drain_output(LAST_OUTPUT_MS);
    bool had = release_terminal();
    // Only the user's own key stops other processes outside, such as a script that started Berm.
    stop_job(SIGTSTP, was_typed(VSUSP));
    resume(had ? claim_terminal() : is_interactive() && share_terminal());
  }
}

void poll_job(struct pollfd *source, nfds_t count) {
  source[KEYS] = watch_keys();
  source[OUTPUT] = watch_output();
  source[HANG_UP] = watch_hang_up();
  while (wait_for(source, count, line_timeout()) < 0) {
  }
  if (source[HANG_UP].revents != 0) {
    end_relay();
    return;
  }
  if (source[OUTPUT].revents != 0) {
    pass_output();
  }
  if (source[KEYS].revents != 0) {
    pass_keys();
  }
  if (serve_lines() && claim_terminal()) {
    resume(true);
  }
}
