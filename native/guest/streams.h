// A stream is a descriptor in the guest that is paired with one on the host. Each side sends only
// as much as it has credit for, so a stalled reader blocks no other stream.
#pragma once

#include "framing.h"

#include <poll.h>

enum { MAX_STREAMS = 4096 };

enum stream_kind { INPUT, OUTPUT, TERMINAL, CONNECTION, CHANNEL, LISTENER, DNS };

struct stream {
  uint32_t number;
  enum stream_kind kind;
  int fd;      // -1 once it is closed
  int peer_fd; // a terminal's other end, until its command starts
  bool reading, writing, ending;
  long credit;
  char *waiting;
  size_t waiting_size;
};

// On a failure or a full table, closes the descriptor, sends CLOSE and returns NULL.
struct stream *add_stream(uint32_t number, enum stream_kind kind, int fd);
struct stream *find_stream(uint32_t number);
void close_stream(struct stream *stream, bool notify);

// For DATA, END, CLOSE and CREDIT.
void deliver_to_stream(struct stream *stream, const struct packet *packet);

// Fills in what to poll, forgets the closed streams, and returns how many are left.
size_t poll_streams(struct pollfd *source);
struct stream *stream_at(size_t index);

// Moves bytes after a poll, for INPUT, OUTPUT, TERMINAL and CONNECTION.
void pump_stream(struct stream *stream, short events);

// Sends what is readable now, even without credit, so that output precedes the exit status.
void flush_stream(struct stream *stream);
