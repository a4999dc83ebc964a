#include "framing.h"

#include "common/fd.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { ABOVE_CHANNEL = 10, LENGTH_BITS = 24 };

static int input = -1, output = -1;

bool open_framing(void) {
  input = fcntl(0, F_DUPFD_CLOEXEC, ABOVE_CHANNEL);
  output = fcntl(1, F_DUPFD_CLOEXEC, ABOVE_CHANNEL);
  SCOPED int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  return input >= 0 && output >= 0 && dup2(nothing, 0) == 0 && dup2(nothing, 1) == 1;
}

void close_framing(void) {
  close_fd(&input);
  close_fd(&output);
}

int framing_input(void) { return input; }

static void transfer(int fd, short direction, char *bytes, size_t size) {
  while (size > 0) {
    ssize_t count = direction == POLLIN ? read(fd, bytes, size) : write(fd, bytes, size);
    if (count > 0) {
      bytes += count;
      size -= (size_t)count;
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      poll(&(struct pollfd){fd, direction, 0}, 1, -1);
    } else {
      _exit(0);
    }
  }
}

static char *allocate(size_t size) {
  char *bytes = malloc(size);
  if (bytes == NULL) {
    _exit(125);
  }
  return bytes;
}

struct packet receive_packet(void) {
  uint32_t header[2];
  transfer(input, POLLIN, (char *)header, sizeof header);
  size_t size = header[1] % (1 << LENGTH_BITS);
  struct packet packet = {header[0], header[1] >> LENGTH_BITS, size, allocate(size + 1)};
  transfer(input, POLLIN, packet.content, size);
  return packet;
}

void send_packet(uint32_t stream, enum packet_type type, const void *content, size_t size) {
  uint32_t header[] = {stream, (uint32_t)type << LENGTH_BITS | (uint32_t)size};
  char *whole = allocate(sizeof header + size);
  memcpy(mempcpy(whole, header, sizeof header), size > 0 ? content : "", size);
  transfer(output, POLLOUT, whole, sizeof header + size);
  free(whole);
}
