// A lane is a descriptor in the guest that stands for one on the host. Neither side sends more
// than the other has room for, so a reader that stalls holds up no other lane.
#pragma once

#include "framing.h"

#include <poll.h>

enum { MAX_LANES = 4096 };

enum lane_kind { INPUT, OUTPUT, TERMINAL, CONNECTION, CHANNEL, LISTENER, NAMES };

struct lane {
  uint32_t number;
  enum lane_kind kind;
  int fd;    // -1 once it is closed
  int spare; // a terminal's other end, until its command starts
  bool reading, writing, ending;
  long credit;
  char *waiting;
  size_t waiting_size;
};

// Closes the descriptor, tells the host and returns NULL if that fails or there is no room.
struct lane *add_lane(uint32_t number, enum lane_kind kind, int fd);
struct lane *find_lane(uint32_t number);
void close_lane(struct lane *lane, bool tell);

// For DATA, END, CLOSE and CREDIT.
void take_for_lane(struct lane *lane, const struct packet *packet);

// Fills in what to poll, forgets the closed lanes, and returns how many are left.
size_t watch_lanes(struct pollfd *source);
struct lane *lane_at(size_t index);

// Moves bytes after a poll, for the first four kinds.
void move_lane(struct lane *lane, short events);

// Sends what a lane holds now, with or without credit, so that it comes before an exit status.
void flush_lane(struct lane *lane);
