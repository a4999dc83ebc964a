#include "tty_signals.h"

#include "common/channel.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

bool lacks_tty_signals(const struct stream *terminal) {
  return terminal->kind == TERMINAL && tcgetpgrp(terminal->fd) < 0 && errno == ENOTTY;
}

static void send_signal(const struct stream *channel, int signal) {
  char text[32];
  int length = snprintf(text, sizeof text, "signal%c%d%cforeground", 0, signal, 0);
  send_words_on(channel->fd, text, (size_t)length + 1, NULL, 0, 0);
}

void emulate_tty_signals(const struct stream *terminal, const struct stream *channel,
                         struct packet *packet) {
  struct termios modes;
  if (packet->type == SIZE) {
    send_signal(channel, SIGWINCH);
  } else if (packet->type == DATA && tcgetattr(terminal->fd, &modes) == 0 && modes.c_lflag & ISIG) {
    size_t kept = 0;
    for (size_t i = 0; i < packet->size; i++) {
      cc_t key = (cc_t)packet->content[i];
      int signal = key == _POSIX_VDISABLE     ? 0
                   : key == modes.c_cc[VINTR] ? SIGINT
                   : key == modes.c_cc[VQUIT] ? SIGQUIT
                   : key == modes.c_cc[VSUSP] ? SIGTSTP
                                              : 0;
      if (signal == 0) {
        packet->content[kept++] = (char)key;
      } else {
        send_signal(channel, signal);
        send_packet(packet->stream, CREDIT, &(uint32_t){1}, sizeof(uint32_t));
      }
    }
    packet->size = kept;
  }
}
