// The client stands in for its command: signals go in, and stops and the exit status come out.

#include "exec.h"

#include "common/channel.h"
#include "copy.h"
#include "fail.h"
#include "request.h"
#include "system.h"
#include "terminal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

enum { CHANNEL, SIGNALS, KEYS, COPIES, SOURCES = COPIES + MAX_COPIES };

static const int RELAYED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
                              SIGTERM, SIGTSTP, SIGCONT, SIGWINCH};

static struct request request;
static int streams[] = {0, 1, 2};
static bool terminal, asked_to_stop, interrupted;

// Lets a signal have its default effect. For a stop, this returns when the client is continued.
static void suffer(int number, bool with_group) {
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

static void resume(bool foreground) { send_reply("resume", foreground, "", NULL, 0); }

static void relay(int number) {
  asked_to_stop |= number == SIGTSTP;
  interrupted |= number == SIGINT;
  if (number == SIGCONT) {
    resume(is_claimed() && claim_terminal());
    return;
  }
  if (number == SIGWINCH) {
    copy_size();
  }
  // The others come from a terminal, which would have sent them to the whole job.
  bool alone = number == SIGTERM || number == SIGUSR1 || number == SIGUSR2;
  if (number != SIGWINCH || (terminal && !is_claimed())) {
    send_reply("signal", number, alone ? "command" : "group", NULL, 0);
  }
}

// terminal CLIPBOARD [master, inner]
static void on_terminal(struct message *event) {
  bool clipboard = event->words > 1 && number(event->word[1]);
  begin_relay(take_fd(event, 0), take_fd(event, 1), streams, clipboard);
}

static void on_stopped(struct message *event) {
  int stop = (int)number(event->word[1]);
  bool asked = asked_to_stop;
  asked_to_stop = false;
  if (terminal && (stop == SIGTTIN || stop == SIGTTOU)) {
    if (!is_foreground()) {
      suffer(stop, false);
    }
    if (!claim_terminal()) {
      usleep(100000); // an orphaned job cannot stop, and would spin
    }
    resume(is_claimed());
  } else if (terminal || asked) {
    drain_copies();
    bool had = release_terminal();
    // Only the user's own key stops other host processes, such as a script that started this one.
    suffer(SIGTSTP, had && was_typed(VSUSP));
    resume((had || is_interactive()) && claim_terminal());
  }
}

// The sandbox says "ended" first, so that its words follow the command's output.
static void on_ended(struct message *event) {
  (void)event;
  drain_copies();
  release_terminal();
  if (refused_clipboard() && !request.quiet) {
    fputs("berm: refused the use of your clipboard; allow it with: berm up --clipboard\n", stderr);
  }
}

static void on_say(struct message *event) {
  if (!request.quiet || number(event->word[1])) {
    fprintf(stderr, "berm: %s\n", event->word[2]);
  }
}

// exit STATUS SIGNAL
static void on_exit_status(struct message *event) {
  close(CHANNEL_FD);
  leave_copier();
  // A shell ends its loop or script only if the program really died of the user's Ctrl-C.
  if (number(event->word[2]) == SIGINT && (interrupted || was_typed(VINTR))) {
    suffer(SIGINT, !interrupted);
  }
  exit(lost_output() ? 125 : (int)number(event->word[1]));
}

static void on_hello(struct message *event) { (void)event; }

static void take_event(void) {
  static const struct handler handlers[] = {
      {"terminal", 1, 2, on_terminal},
      {"stopped", 2, 0, on_stopped},
      {"ended", 1, 0, on_ended},
      {"say", 3, 0, on_say},
      {"exit", 3, 0, on_exit_status},
      {"hello", 1, 0, on_hello},
      {0},
  };
  if (!serve(handlers)) {
    release_terminal();
    fail("the sandbox \"%s\" has died; start it again with: berm up %s", request.name,
         request.name);
  }
}

static int catch_signals(void) {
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

int run_exec(char **arguments) {
  request = read_request(arguments);
  connect_to(request.name);
  pipe_files(streams);
  if ((terminal = has_terminal())) {
    send_reply("terminal", 0, "", NULL, 0);
    while (isatty(0) ? streams[0] == 0 : isatty(1) ? streams[1] == 1 : streams[2] == 2) {
      take_event();
    }
  }
  struct pollfd source[SOURCES] = {{.fd = CHANNEL_FD, .events = POLLIN},
                                   {.fd = catch_signals(), .events = POLLIN}};
  send_start(&request, streams, terminal, is_interactive() && claim_terminal());
  for (int stream = 0; stream < 3; stream++) {
    if (streams[stream] != stream) {
      close(streams[stream]);
    }
  }
  while (source[KEYS] = watch_keys(), watch_copies(source + COPIES), true) {
    int caught;
    if (wait_for(source, SOURCES, -1) < 0) {
      continue;
    }
    heed_copies(source + COPIES);
    if (source[KEYS].revents != 0) {
      pass_keys();
    }
    if (source[SIGNALS].revents != 0 && (caught = next_signal(source[SIGNALS].fd)) != 0) {
      relay(caught);
    }
    if (source[CHANNEL].revents != 0) {
      take_event();
    }
  }
}
