#include "mux.h"

#include "common/channel.h"
#include "common/fd.h"
#include "ports.h"
#include "streams.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

// The stream numbers after a channel's own: its command's terminal, and its standard streams.
enum { ITS_TERMINAL = 1, ITS_STREAMS = 2, STREAMS = 3 };

static int open_standard_stream(uint32_t channel, int index, char kind) {
  struct stream *terminal = find_stream(channel + ITS_TERMINAL);
  int ends[2];
  if (kind == 't') {
    return terminal == NULL ? -1 : fcntl(terminal->peer_fd, F_DUPFD_CLOEXEC, 0);
  }
  if (kind == 'n' || pipe2(ends, O_CLOEXEC) < 0) {
    return kind == 'n' ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
  }
  add_stream(channel + ITS_STREAMS + (uint32_t)index, index == 0 ? INPUT : OUTPUT,
             ends[index == 0]);
  return ends[index != 0];
}

// A request starts with a letter for each standard stream: none (-), a pipe, the terminal (t),
// /dev/null (n), or the same as the one before (s).
static void pass_request(struct stream *channel, const struct packet *packet) {
  int fd[STREAMS];
  size_t fds = 0;
  for (int i = 0; i < STREAMS && packet->content[i] != '-'; i++) {
    fd[fds++] = i > 0 && packet->content[i] == 's'
                    ? fcntl(fd[i - 1], F_DUPFD_CLOEXEC, 0)
                    : open_standard_stream(channel->number, i, packet->content[i]);
  }
  if (!send_words_on(channel->fd, packet->content + STREAMS, packet->size - STREAMS, fd, fds, 0)) {
    shutdown(channel->fd, SHUT_WR);
  }
  struct stream *terminal = fds > 0 ? find_stream(channel->number + ITS_TERMINAL) : NULL;
  if (terminal != NULL) {
    close_fd(&terminal->peer_fd);
  }
  while (fds > 0) {
    close_fd(&fd[--fds]);
  }
}

static void add_reaper(uint32_t number) {
  static const char REQUEST[] = "reaper";
  int ends[2] = {-1, -1};
  struct stream *first = find_stream(0);
  if (first != NULL && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
    send_words_on(first->fd, REQUEST, sizeof REQUEST, &ends[1], 1, 0);
    close(ends[1]);
  }
  add_stream(number, CHANNEL, ends[0]);
}

static void flush_outputs(uint32_t channel) {
  for (uint32_t i = ITS_TERMINAL; i < ITS_STREAMS + STREAMS; i++) {
    struct stream *stream = find_stream(channel + i);
    if (stream != NULL) {
      flush_stream(stream);
    }
  }
}

// Returns false once the channel has closed.
static bool pass_reply(struct stream *channel) {
  struct message reply = {0};
  bool open = receive_on(channel->fd, &reply);
  if (open && reply.fds == 2) {
    struct stream *terminal =
        add_stream(channel->number + ITS_TERMINAL, TERMINAL, take_fd(&reply, 0));
    if (terminal != NULL) {
      terminal->peer_fd = take_fd(&reply, 1);
    }
  }
  if (!open || strcmp(reply.word[0], "ok") != 0) {
    flush_outputs(channel->number);
  }
  if (open) {
    char *last = reply.word[reply.words - 1];
    send_packet(channel->number, MESSAGE, reply.text,
                (size_t)(last - reply.text) + strlen(last) + 1);
  }
  free_message(&reply);
  return open;
}

// The terminals of some versions of gVisor send no signals and never hang up. For those, the
// multiplexer asks the command's parent to send the signals.
static bool lacks_tty_signals(const struct stream *terminal) {
  return terminal->kind == TERMINAL && tcgetpgrp(terminal->fd) < 0 && errno == ENOTTY;
}

static void send_signal(const struct stream *channel, int signal) {
  char text[32];
  int length = snprintf(text, sizeof text, "signal%c%d%cforeground", 0, signal, 0);
  send_words_on(channel->fd, text, (size_t)length + 1, NULL, 0, 0);
}

// Turns the VINTR, VQUIT and VSUSP bytes of a DATA packet into signals, and a SIZE into SIGWINCH.
static void emulate_tty_signals(const struct stream *terminal, const struct stream *channel,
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

static void emulate_hangup(uint32_t channel) {
  struct stream *terminal = find_stream(channel + ITS_TERMINAL);
  if (terminal != NULL && lacks_tty_signals(terminal)) {
    close_stream(terminal, true);
  }
}

static void deliver_to_terminal(struct stream *terminal, struct packet *packet) {
  struct stream *channel = find_stream(terminal->number - ITS_TERMINAL);
  if (packet->type == SIZE) {
    ioctl(terminal->fd, TIOCSWINSZ, packet->content);
  }
  if (channel != NULL && lacks_tty_signals(terminal)) {
    emulate_tty_signals(terminal, channel, packet);
  }
  if (packet->type == MODES) {
    ioctl(terminal->peer_fd, TCSETS, packet->content);
  } else if (packet->type != SIZE) {
    deliver_to_stream(terminal, packet);
  }
}

static void dispatch(struct packet *packet) {
  struct stream *stream = find_stream(packet->stream);
  if (packet->type == REAPER) {
    add_reaper(packet->stream);
  } else if (packet->type == LISTEN) {
    listen_for_host(packet);
  } else if (packet->type == CONNECT) {
    connect_for_host(packet);
  } else if (stream == NULL) {
    // The stream has closed, and the host will soon get its CLOSE. If the packet would have started
    // a command, close that command's streams too.
    for (uint32_t i = ITS_TERMINAL;
         packet->type == MESSAGE && packet->content[0] != '-' && i < ITS_STREAMS + STREAMS; i++) {
      send_packet(packet->stream + i, CLOSE, NULL, 0);
    }
  } else if (packet->type == LOOKUP) {
    answer_lookup(stream, packet);
  } else if (packet->type == MESSAGE) {
    pass_request(stream, packet);
  } else if (stream->kind == TERMINAL) {
    deliver_to_terminal(stream, packet);
  } else {
    if (stream->kind == CHANNEL && packet->type == CLOSE) {
      emulate_hangup(stream->number);
    }
    deliver_to_stream(stream, packet);
  }
}

void *run_mux(void *channel) {
  static struct pollfd source[1 + MAX_STREAMS];
  add_stream(0, CHANNEL, *(int *)channel);
  while (find_stream(0) != NULL) {
    source[0] = (struct pollfd){framing_input(), POLLIN, 0};
    size_t streams = poll_streams(source + 1);
    poll(source, 1 + streams, -1);
    for (size_t i = 0; i < streams; i++) {
      struct stream *stream = stream_at(i);
      if (source[1 + i].revents == 0 || stream->fd < 0) {
        continue;
      }
      if (stream->kind == LISTENER || stream->kind == DNS) {
        serve_port(stream);
      } else if (stream->kind != CHANNEL) {
        pump_stream(stream, source[1 + i].revents);
      } else if (!pass_reply(stream)) {
        emulate_hangup(stream->number);
        close_stream(stream, stream->number != 0);
      }
    }
    if (source[0].revents != 0) {
      struct packet packet = receive_packet();
      dispatch(&packet);
      free(packet.content);
    }
  }
  // Send the sandbox's last output.
  for (size_t i = 0; stream_at(i) != NULL; i++) {
    if (stream_at(i)->kind <= CONNECTION) {
      flush_stream(stream_at(i));
    }
  }
  send_packet(0, CLOSE, NULL, 0);
  // An engine may drop the last output of a container that has exited, so the host hangs up first.
  for (;;) {
    free(receive_packet().content);
  }
}
