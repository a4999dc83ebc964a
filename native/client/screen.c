#include "screen.h"

#include "escapes.h"
#include "system.h"

#include <errno.h>
#include <termios.h>

enum { CHUNK = 1 << 14, DRAIN_READS = 64 }; // far more than a terminal holds

static int from = -1, to = -1;
static read_function *read_output;
static bool filtered, to_terminal;
static struct escapes filter;
static char text[FILTERED_SIZE(CHUNK)];
static size_t size, shown;

void open_screen(int master, read_function *reader, int user, bool clipboard) {
  read_output = reader;
  from = master;
  to = user;
  to_terminal = isatty(user); // "berm attach" may write to a pipe or a file
  filtered = !clipboard;
  filter = (struct escapes){0};
}

void close_screen(void) {
  close(from);
  close(to);
  from = to = -1;
  size = shown = 0;
}

struct pollfd watch_output(void) {
  return shown < size ? (struct pollfd){.fd = to, .events = POLLOUT}
                      : (struct pollfd){.fd = from, .events = POLLIN};
}

struct pollfd watch_hang_up(void) {
  return (struct pollfd){.fd = to_terminal ? to : -1, .events = POLLHUP};
}

// Where both terminals have ONLCR, as in a pipeline, each line would end with two CRs.
static void drop_doubled_returns(void) {
  struct termios modes;
  if (tcgetattr(to, &modes) < 0 || !(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR)) {
    return;
  }
  size_t kept = 0;
  for (size_t i = 0; i < size; i++) {
    if (text[i] != '\r' || i + 1 == size || text[i + 1] != '\n') {
      text[kept++] = text[i];
    }
  }
  size = kept;
}

void pass_output(void) {
  if (shown == size) {
    static char unfiltered[CHUNK];
    ssize_t count = read_output(filtered ? unfiltered : text, CHUNK);
    if (count <= 0) {
      if (count == 0 || errno != EAGAIN) { // EIO: nothing holds the other end any more
        close(from);
        from = -1;
      }
      return;
    }
    shown = 0;
    size = filtered ? filter_escapes(&filter, unfiltered, (size_t)count, text) : (size_t)count;
    drop_doubled_returns();
  }
  // What cannot be written is dropped, or the command would block.
  ssize_t written = write(to, text + shown, size - shown);
  shown = written >= 0 ? shown + (size_t)written : errno == EAGAIN ? shown : size;
}

void drain_output(int millis) {
  for (int reads = 0; shown < size || (from >= 0 && reads++ < DRAIN_READS); pass_output()) {
    struct pollfd source = watch_output();
    if (wait_for(&source, 1, shown < size ? -1 : millis) <= 0) {
      return;
    }
  }
}

bool refused_clipboard(void) { return filter.refused_clipboard; }
