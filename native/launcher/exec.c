// The client of "berm exec". Job control is in client/job.h.

#include "exec.h"

#include "client/job.h"
#include "client/screen.h"
#include "client/system.h"
#include "client/terminal.h"
#include "copy.h"
#include "fail.h"
#include "request.h"

#include <stdio.h>
#include <stdlib.h>
#include <termios.h>

static struct request request;
static int streams[] = {0, 1, 2};
static bool interrupted;

// terminal CLIPBOARD [master, inner]
static void on_terminal(struct message *event) {
  int inner = take_fd(event, 1);
  begin_relay((int[]){0, 1, 2}, take_fd(event, 0), inner, number(event->word[1]));
  atexit(end_relay);
  for (int stream = 0; stream < 3; stream++) {
    streams[stream] = isatty(stream) ? inner : streams[stream];
  }
}

static void on_stopped(struct message *event) {
  drain_copies();
  follow_stop((int)number(event->word[1]), raise_default);
}

// This comes before any "say", so that Berm's lines follow the command's output.
static void on_ended(struct message *event) {
  (void)event;
  drain_copies();
  drain_output(0);
  end_relay(); // the sandbox discards what is written to its terminal later
  if (refused_clipboard() && !request.quiet) {
    fputs("berm: refused the use of your clipboard; allow it with: berm up --clipboard\n", stderr);
  }
}

// say URGENT LINE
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
    raise_default(SIGINT, !interrupted);
  }
  exit(lost_output() ? 125 : (int)number(event->word[1]));
}

// The request is sent without waiting for this, which saves a round trip.
static void on_hello(struct message *event) { (void)event; }

static void take_event(void) {
  static const struct handler handlers[] = {
      {"hello", 1, 0, on_hello},
      {"terminal", 2, 2, on_terminal},
      {"stopped", 2, 0, on_stopped},
      {"ended", 1, 0, on_ended},
      {"say", 3, 0, on_say},
      {"exit", 3, 0, on_exit_status},
      {0},
  };
  if (!serve(handlers)) {
    end_relay();
    fail("the sandbox \"%s\" has died; start it again with: berm up %s", request.name,
         request.name);
  }
}

int run_exec(char **arguments) {
  request = read_request(arguments);
  connect_to(request.name);
  pipe_files(streams);
  if (isatty(0) || isatty(1) || isatty(2)) {
    send_reply("terminal", 0, "", NULL, 0);
    while (!has_terminal()) {
      take_event();
    }
  }
  struct pollfd source[JOB_SOURCES + MAX_COPIES] = {{.fd = CHANNEL_FD, .events = POLLIN},
                                                    {.fd = catch_signals(), .events = POLLIN}};
  send_start(&request, streams, has_terminal(), is_interactive() && share_terminal());
  for (int stream = 0; stream < 3; stream++) {
    if (streams[stream] != stream) {
      close(streams[stream]);
    }
  }
  while (true) {
    watch_copies(source + JOB_SOURCES);
    poll_job(source, JOB_SOURCES + MAX_COPIES);
    serve_copies(source + JOB_SOURCES);
    int caught;
    if (source[SIGNALS].revents != 0 && (caught = next_signal(source[SIGNALS].fd)) != 0) {
      interrupted |= caught == SIGINT;
      relay_signal(caught);
    }
    if (source[CHANNEL].revents != 0) {
      take_event();
    }
  }
}
