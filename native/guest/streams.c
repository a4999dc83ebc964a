#include "streams.h"

#include "common/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WINDOW = 1 << 17, PIECE = 1 << 16, LARGEST_PIPE = 1 << 20 };

static struct lane lanes[MAX_LANES];
static size_t count;

struct lane *add_lane(uint32_t number, enum lane_kind kind, int fd) {
  if (count == MAX_LANES || fd < 0 || (kind != CHANNEL && fcntl(fd, F_SETFL, O_NONBLOCK) < 0)) {
    drop_fd(&fd);
    send_packet(number, CLOSE, NULL, 0);
    return NULL;
  }
  lanes[count] = (struct lane){.number = number,
                               .kind = kind,
                               .fd = fd,
                               .spare = -1,
                               .reading = kind != INPUT,
                               .writing = kind != OUTPUT,
                               .credit = WINDOW};
  return &lanes[count++];
}

struct lane *find_lane(uint32_t number) {
  for (size_t i = 0; i < count; i++) {
    if (lanes[i].number == number && lanes[i].fd >= 0) {
      return &lanes[i];
    }
  }
  return NULL;
}

struct lane *lane_at(size_t index) {
  return index < count ? &lanes[index] : NULL;
}

void close_lane(struct lane *lane, bool tell) {
  // A connection that is cut short is reset, so that its peer sees no clean end.
  if (lane->kind == CONNECTION && lane->writing) {
    setsockopt(lane->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  }
  drop_fd(&lane->fd);
  drop_fd(&lane->spare);
  free(lane->waiting);
  *lane = (struct lane){.number = lane->number, .fd = -1, .spare = -1};
  if (tell) {
    send_packet(lane->number, CLOSE, NULL, 0);
  }
}

static void write_waiting(struct lane *lane) {
  ssize_t done = lane->waiting_size == 0 ? 0 : write(lane->fd, lane->waiting, lane->waiting_size);
  if (done < 0 && errno != EAGAIN) {
    flush_lane(lane);
    close_lane(lane, true);
    return;
  }
  if (done > 0) {
    lane->waiting_size -= (size_t)done;
    memmove(lane->waiting, lane->waiting + done, lane->waiting_size);
    send_packet(lane->number, CREDIT, &(uint32_t){(uint32_t)done}, sizeof(uint32_t));
  }
  if (lane->ending && lane->writing && lane->waiting_size == 0) {
    lane->writing = false;
    shutdown(lane->fd, SHUT_WR);
    if (!lane->reading || lane->kind == TERMINAL) {
      close_lane(lane, lane->reading);
    }
  }
}

// Returns how much it sent.
static long read_piece(struct lane *lane, long most) {
  static char piece[PIECE];
  ssize_t size = read(lane->fd, piece, (size_t)(most < PIECE ? most : PIECE));
  if (size > 0) {
    lane->credit -= size;
    send_packet(lane->number, DATA, piece, (size_t)size);
  } else if (size == 0 && lane->kind == CONNECTION) {
    lane->reading = false;
    send_packet(lane->number, END, NULL, 0);
    if (!lane->writing) {
      close_lane(lane, false);
    }
  } else if (size == 0 || errno != EAGAIN) {
    close_lane(lane, true);
  }
  return size > 0 ? size : 0;
}

void flush_lane(struct lane *lane) {
  while (lane->reading && lane->credit > -LARGEST_PIPE && read_piece(lane, PIECE) > 0) {
  }
}

void take_for_lane(struct lane *lane, const struct packet *packet) {
  if (packet->type == CREDIT && packet->size == sizeof(uint32_t)) {
    lane->credit += *(const uint32_t *)packet->content;
  } else if (packet->type == END) {
    lane->ending = true;
    write_waiting(lane);
  } else if (packet->type == DATA && lane->waiting_size + packet->size <= WINDOW &&
             (lane->waiting != NULL || (lane->waiting = malloc(WINDOW)) != NULL)) {
    memcpy(lane->waiting + lane->waiting_size, packet->content, packet->size);
    lane->waiting_size += packet->size;
    write_waiting(lane);
  } else {
    close_lane(lane, packet->type != CLOSE);
  }
}

size_t watch_lanes(struct pollfd *source) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (lanes[i].fd >= 0) {
      struct lane *lane = &lanes[kept];
      *lane = lanes[i];
      int events =
          (lane->reading && lane->credit > 0 ? POLLIN : 0) | (lane->waiting_size > 0 ? POLLOUT : 0);
      source[kept++] = (struct pollfd){events == 0 ? -1 : lane->fd, (short)events, 0};
    }
  }
  return count = kept;
}

void move_lane(struct lane *lane, short events) {
  if (lane->reading && lane->credit > 0 && (events & ~POLLOUT) != 0) {
    read_piece(lane, lane->credit);
  }
  if (lane->waiting_size > 0) {
    write_waiting(lane);
  }
}
