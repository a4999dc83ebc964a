#include "run.h"

#include "job.h"
#include "screen.h"
#include "system.h"
#include "terminal.h"

#include <termios.h>

static enum { DETACHED, ATTACHED, ENDING } state;
static pid_t child; // the supervisor, or 0 if that is the parent

static void on_attach(struct message *event) {
  if (event->fds == 5) {
    begin_relay(event->fd + 2, take_fd(event, 0), event->fd[1], number(event->word[1]));
  }
  state = ATTACHED;
  // A parent would die of a typed SIGQUIT, so there every key goes to the sandbox's terminal.
  bool foreground = is_interactive() && (child > 0 ? share_terminal() : claim_terminal());
  send_reply("attached", foreground, "", NULL, 0);
}

static void raise_in_parent(int stop, bool with_group) {
  send_reply("raise", stop, with_group ? "group" : "self", NULL, 0);
  (void)!read(STDIN_FILENO, &(char){0}, 1);
}

static void on_stopped(struct message *event) {
  follow_stop((int)number(event->word[1]), child > 0 ? raise_default : raise_in_parent);
}

static void on_caught(struct message *event) { relay_signal((int)number(event->word[1])); }

static void on_ended(struct message *event) {
  (void)event;
  state = ENDING;
}

static void on_discard(struct message *event) {
  (void)event;
  end_relay();
}

// Before and after a command, the supervisor works or prompts, and a signal is meant for it.
static void take_signal(int caught, bool typed) {
  if (caught == SIGQUIT && !(typed && is_shared())) {
    end_relay();
    raise_default(caught, false);
  } else if (state != DETACHED) {
    relay_signal(caught);
  } else if (caught == SIGTSTP) {
    raise_default(caught, false); // Ctrl-Z reaches the supervisor too, which must not stop twice
  } else {
    kill(child, caught);
  }
}

static void serve_runs(void) {
  static const struct handler handlers[] = {
      {"attach", 2, 0, on_attach}, {"stopped", 2, 0, on_stopped}, {"caught", 2, 0, on_caught},
      {"ended", 1, 0, on_ended},   {"discard", 1, 0, on_discard}, {0}};
  // A parent is in this process group, and passes on the signals that both of them get.
  int signals = catch_signals(), caught;
  struct pollfd source[JOB_SOURCES] = {{.fd = CHANNEL_FD, .events = POLLIN},
                                       {.fd = child > 0 ? signals : -1, .events = POLLIN}};
  watch_unread_lines();
  do {
    if (state == ENDING && watch_output().fd < 0) {
      end_relay();
      state = DETACHED;
      send_reply("detached", was_typed(VINTR), refused_clipboard() ? "refused" : "", NULL, 0);
    }
    poll_job(source, JOB_SOURCES);
    bool typed;
    if (source[SIGNALS].revents != 0 && (caught = next_signal_and_origin(signals, &typed)) != 0) {
      take_signal(caught, typed);
    }
  } while (source[CHANNEL].revents == 0 || serve(handlers));
  end_relay();
}

void serve_child(pid_t supervisor) {
  child = supervisor;
  serve_runs();
}

int serve_parent(void) {
  serve_runs();
  return 0;
}
