// The fuzz target for what Berm's C programs parse. The first byte chooses the parser.
#include "common/channel.h"
#include "guest/streams.h"
#include "launcher/fail.h"
#include "launcher/request.h"

#include <assert.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_INPUT = 1 << 15, HEADER = 8 };

static jmp_buf refused;

void fuzz_gate(const uint8_t *data, size_t size);

void fail(const char *format, ...) {
  assert(*format != 0);
  longjmp(refused, 1);
}

static void messages(const uint8_t *data, size_t size) {
  int pair[2];
  assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && write(pair[1], data, size) >= 0);
  close(pair[1]);
  for (bool more = true; more;) {
    struct message message = {0};
    more = receive_on(pair[0], &message);
    for (size_t i = 0; more && i < message.words; i++) {
      assert(strlen(message.word[i]) < size);
    }
    free_message(&message);
  }
  close(pair[0]);
}

// Whole packets only, since the wire ends the process when its input does.
static void packets(const uint8_t *data, size_t size) {
  static int feed[2] = {-1, -1};
  if (feed[0] < 0) {
    assert(pipe(feed) == 0 && dup2(feed[0], 0) == 0 && dup2(open("/dev/null", O_WRONLY), 1) == 1 &&
           open_framing());
  }
  int pair[2];
  assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && write(pair[1], "text", 4) == 4);
  add_stream(1, size % 2 == 0 ? CONNECTION : OUTPUT, pair[0]);
  for (size_t whole; size >= HEADER && (whole = HEADER + data[4] + ((size_t)data[5] << 8) +
                                                ((size_t)data[6] << 16)) <= size;
       data += whole, size -= whole) {
    assert(write(feed[1], data, whole) == (ssize_t)whole);
    struct packet packet = receive_packet();
    if (find_stream(packet.stream) != NULL) {
      deliver_to_stream(find_stream(packet.stream), &packet);
    }
    if (find_stream(1) != NULL) {
      pump_stream(find_stream(1), POLLIN);
    }
    free(packet.content);
  }
  if (find_stream(1) != NULL) {
    close_stream(find_stream(1), false);
  }
  struct pollfd sources[1];
  assert(poll_streams(sources) == 0);
  close(pair[1]);
}

static void arguments(const uint8_t *data, size_t size) {
  char *text = memcpy(calloc(size + 1, 1), data, size), **words = calloc(size + 2, sizeof *words);
  for (size_t at = 0, count = 0; at < size; at += strlen(text + at) + 1) {
    words[count++] = text + at;
  }
  if (setjmp(refused) == 0) {
    struct request request = read_request(words);
    assert(request.name != NULL && request.command[0] != NULL);
  }
  free(words);
  free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size > 0 && size <= MAX_INPUT) {
    (*data == 'm'   ? messages
     : *data == 'p' ? packets
     : *data == 'g' ? fuzz_gate
                    : arguments)(data + 1, size - 1);
  }
  return 0;
}
