#include "mux.h"

#include "common/channel.h"
#include "common/kernel.h"
#include "ports.h"
#include "streams.h"
#include "tty_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

// The lanes that follow a channel's: its command's terminal, and its three streams.
enum { ITS_TERMINAL = 1, ITS_STREAMS = 2, STREAMS = 3 };

static int stream_for(uint32_t channel, int stream, char kind) {
  struct lane *terminal = find_lane(channel + ITS_TERMINAL);
  int ends[2];
  if (kind == 't') {
    return terminal == NULL ? -1 : fcntl(terminal->spare, F_DUPFD_CLOEXEC, 0);
  }
  if (kind == 'n' || pipe2(ends, O_CLOEXEC) < 0) {
    return kind == 'n' ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
  }
  add_lane(channel + ITS_STREAMS + (uint32_t)stream, stream == 0 ? INPUT : OUTPUT,
           ends[stream == 0]);
  return ends[stream != 0];
}

// A request starts with a letter for each standard stream: none (-), a pipe, the terminal,
// /dev/null (n), or the same as the one before.
static void pass_request(struct lane *channel, const struct packet *packet) {
  int fd[STREAMS];
  size_t fds = 0;
  for (int i = 0; i < STREAMS && packet->content[i] != '-'; i++) {
    fd[fds++] = i > 0 && packet->content[i] == 's'
                    ? fcntl(fd[i - 1], F_DUPFD_CLOEXEC, 0)
                    : stream_for(channel->number, i, packet->content[i]);
  }
  if (!send_words_on(channel->fd, packet->content + STREAMS, packet->size - STREAMS, fd, fds, 0)) {
    shutdown(channel->fd, SHUT_WR);
  }
  struct lane *terminal = fds > 0 ? find_lane(channel->number + ITS_TERMINAL) : NULL;
  if (terminal != NULL) {
    drop_fd(&terminal->spare);
    terminal->spare = -1;
  }
  while (fds > 0) {
    drop_fd(&fd[--fds]);
  }
}

static void add_warden(uint32_t number) {
  static const char REQUEST[] = "warden";
  int ends[2] = {-1, -1};
  struct lane *first = find_lane(0);
  if (first != NULL && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
    send_words_on(first->fd, REQUEST, sizeof REQUEST, &ends[1], 1, 0);
    close(ends[1]);
  }
  add_lane(number, CHANNEL, ends[0]);
}

static void flush_outputs(uint32_t channel) {
  for (uint32_t i = ITS_TERMINAL; i < ITS_STREAMS + STREAMS; i++) {
    struct lane *lane = find_lane(channel + i);
    if (lane != NULL) {
      flush_lane(lane);
    }
  }
}

// Returns false once the channel has closed.
static bool pass_reply(struct lane *channel) {
  struct message reply = {0};
  bool open = receive_on(channel->fd, &reply);
  if (open && reply.fds == 2) {
    struct lane *terminal = add_lane(channel->number + ITS_TERMINAL, TERMINAL, take_fd(&reply, 0));
    if (terminal != NULL) {
      terminal->spare = take_fd(&reply, 1);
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
  forget_message(&reply);
  return open;
}

static void hang_up_if_mute(uint32_t channel) {
  struct lane *terminal = find_lane(channel + ITS_TERMINAL);
  if (terminal != NULL && is_mute(terminal)) {
    close_lane(terminal, true);
  }
}

static void take_for_terminal(struct lane *terminal, struct packet *packet) {
  struct lane *channel = find_lane(terminal->number - ITS_TERMINAL);
  if (packet->type == SIZE) {
    ioctl(terminal->fd, TIOCSWINSZ, packet->content);
  }
  if (channel != NULL && is_mute(terminal)) {
    speak_for(terminal, channel, packet);
  }
  if (packet->type == MODES) {
    ioctl(terminal->spare, TCSETS, packet->content);
  } else if (packet->type != SIZE) {
    take_for_lane(terminal, packet);
  }
}

static void take(struct packet *packet) {
  struct lane *lane = find_lane(packet->lane);
  if (packet->type == WARDEN) {
    add_warden(packet->lane);
  } else if (packet->type == LISTEN) {
    listen_for_host(packet);
  } else if (packet->type == CONNECT) {
    connect_for_host(packet);
  } else if (lane == NULL) {
    // It has closed, which the host is about to hear. A command that it was to start has no
    // streams.
    for (uint32_t i = ITS_TERMINAL;
         packet->type == MESSAGE && packet->content[0] != '-' && i < ITS_STREAMS + STREAMS; i++) {
      send_packet(packet->lane + i, CLOSE, NULL, 0);
    }
  } else if (packet->type == LOOKUP) {
    answer_lookup(packet);
  } else if (packet->type == MESSAGE) {
    pass_request(lane, packet);
  } else if (lane->kind == TERMINAL) {
    take_for_terminal(lane, packet);
  } else {
    if (lane->kind == CHANNEL && packet->type == CLOSE) {
      hang_up_if_mute(lane->number);
    }
    take_for_lane(lane, packet);
  }
}

void *run_bridge(void *channel) {
  static struct pollfd source[1 + MAX_LANES];
  add_lane(0, CHANNEL, *(int *)channel);
  while (find_lane(0) != NULL) {
    source[0] = (struct pollfd){wire_input(), POLLIN, 0};
    size_t lanes = watch_lanes(source + 1);
    poll(source, 1 + lanes, -1);
    for (size_t i = 0; i < lanes; i++) {
      struct lane *lane = lane_at(i);
      if (source[1 + i].revents == 0 || lane->fd < 0) {
        continue;
      }
      if (lane->kind == LISTENER || lane->kind == NAMES) {
        serve_port(lane);
      } else if (lane->kind != CHANNEL) {
        move_lane(lane, source[1 + i].revents);
      } else if (!pass_reply(lane)) {
        hang_up_if_mute(lane->number);
        close_lane(lane, lane->number != 0);
      }
    }
    if (source[0].revents != 0) {
      struct packet packet = receive_packet();
      take(&packet);
      free(packet.content);
    }
  }
  // What the sandbox sent last still leaves.
  for (size_t i = 0; lane_at(i) != NULL; i++) {
    if (lane_at(i)->kind <= CONNECTION) {
      flush_lane(lane_at(i));
    }
  }
  send_packet(0, CLOSE, NULL, 0);
  // An engine may drop the last output of a container that has exited, so the host hangs up first.
  for (;;) {
    free(receive_packet().content);
  }
}
