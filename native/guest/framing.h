// The one byte stream between the supervisor and a guest, over which no descriptor can pass. A
// packet is a stream's number, then a type in the top byte of the content's length, then the
// content. MuxFraming.java is the other end, and describes the types.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum packet_type {
  DATA,
  END,
  CLOSE,
  CREDIT,
  MESSAGE,
  REAPER,
  MODES,
  SIZE,
  LISTEN,
  CONNECT,
  ACCEPTED,
  LOOKUP,
  VARIABLE,
};

struct packet {
  uint32_t stream;
  enum packet_type type;
  size_t size;
  char *content; // the receiver frees it
};

// Takes over standard input and output.
bool open_framing(void);
void close_framing(void);
int framing_input(void);

// Both end the process, and so the sandbox, once the supervisor is gone.
struct packet receive_packet(void);
void send_packet(uint32_t stream, enum packet_type type, const void *content, size_t size);
