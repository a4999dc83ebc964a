#include "streams.h"

#include "common/fd.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { WINDOW = 1 << 17, PIECE = 1 << 16, LARGEST_PIPE = 1 << 20 };

static struct stream streams[MAX_STREAMS];
static size_t count;

struct stream *add_stream(uint32_t number, enum stream_kind kind, int fd) {
  if (count == MAX_STREAMS || fd < 0 || (kind != CHANNEL && fcntl(fd, F_SETFL, O_NONBLOCK) < 0)) {
    close_fd(&fd);
    send_packet(number, CLOSE, NULL, 0);
    return NULL;
  }
  streams[count] = (struct stream){.number = number,
                                   .kind = kind,
                                   .fd = fd,
                                   .peer_fd = -1,
                                   .reading = kind != INPUT,
                                   .writing = kind != OUTPUT,
                                   .credit = WINDOW};
  return &streams[count++];
}

struct stream *find_stream(uint32_t number) {
  for (size_t i = 0; i < count; i++) {
    if (streams[i].number == number && streams[i].fd >= 0) {
      return &streams[i];
    }
  }
  return NULL;
}

struct stream *stream_at(size_t index) {
  return index < count ? &streams[index] : NULL;
}

void close_stream(struct stream *stream, bool notify) {
  // A connection that is cut short is reset, so that its peer sees no clean end.
  if (stream->kind == CONNECTION && stream->writing) {
    setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  }
  close_fd(&stream->fd);
  close_fd(&stream->peer_fd);
  free(stream->waiting);
  *stream = (struct stream){.number = stream->number, .fd = -1, .peer_fd = -1};
  if (notify) {
    send_packet(stream->number, CLOSE, NULL, 0);
  }
}

static void write_waiting(struct stream *stream) {
  ssize_t done =
      stream->waiting_size == 0 ? 0 : write(stream->fd, stream->waiting, stream->waiting_size);
  if (done < 0 && errno != EAGAIN) {
    flush_stream(stream);
    close_stream(stream, true);
    return;
  }
  if (done > 0) {
    stream->waiting_size -= (size_t)done;
    memmove(stream->waiting, stream->waiting + done, stream->waiting_size);
    send_packet(stream->number, CREDIT, &(uint32_t){(uint32_t)done}, sizeof(uint32_t));
  }
  if (stream->ending && stream->writing && stream->waiting_size == 0) {
    stream->writing = false;
    shutdown(stream->fd, SHUT_WR);
    if (!stream->reading || stream->kind == TERMINAL) {
      close_stream(stream, stream->reading);
    }
  }
}

// Returns how much it sent.
static long read_piece(struct stream *stream, long most) {
  static char piece[PIECE];
  ssize_t size = read(stream->fd, piece, (size_t)(most < PIECE ? most : PIECE));
  if (size > 0) {
    stream->credit -= size;
    send_packet(stream->number, DATA, piece, (size_t)size);
  } else if (size == 0 && stream->kind == CONNECTION) {
    stream->reading = false;
    send_packet(stream->number, END, NULL, 0);
    if (!stream->writing) {
      close_stream(stream, false);
    }
  } else if (size == 0 || errno != EAGAIN) {
    close_stream(stream, true);
  }
  return size > 0 ? size : 0;
}

void flush_stream(struct stream *stream) {
  while (stream->reading && stream->credit > -LARGEST_PIPE && read_piece(stream, PIECE) > 0) {
  }
}

void deliver_to_stream(struct stream *stream, const struct packet *packet) {
  if (packet->type == CREDIT && packet->size == sizeof(uint32_t)) {
    stream->credit += *(const uint32_t *)packet->content;
  } else if (packet->type == END) {
    stream->ending = true;
    write_waiting(stream);
  } else if (packet->type == DATA && stream->waiting_size + packet->size <= WINDOW &&
             (stream->waiting != NULL || (stream->waiting = malloc(WINDOW)) != NULL)) {
    memcpy(stream->waiting + stream->waiting_size, packet->content, packet->size);
    stream->waiting_size += packet->size;
    write_waiting(stream);
  } else {
    close_stream(stream, packet->type != CLOSE);
  }
}

size_t poll_streams(struct pollfd *source) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (streams[i].fd >= 0) {
      struct stream *stream = &streams[kept];
      *stream = streams[i];
      int events = (stream->reading && stream->credit > 0 ? POLLIN : 0) |
                   (stream->waiting_size > 0 ? POLLOUT : 0);
      source[kept++] = (struct pollfd){events == 0 ? -1 : stream->fd, (short)events, 0};
    }
  }
  return count = kept;
}

void pump_stream(struct stream *stream, short events) {
  if (stream->reading && stream->credit > 0 && (events & ~POLLOUT) != 0) {
    read_piece(stream, stream->credit);
  }
  if (stream->waiting_size > 0) {
    write_waiting(stream);
  }
}
