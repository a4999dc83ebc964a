#include "terminal.h"

#include "common/clock.h"
#include "screen.h"
#include "system.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

enum { UNREAD_MS = 300, JUST_TYPED_MS = 2000 };

static int keyboard = -1, master = -1;
static bool input_is_terminal, output_is_terminal, claimed, watches_lines;
static struct termios users, raw;
static unsigned char keys[4096];
static size_t waiting; // keys that the sandbox's terminal has had no room for
static long long line_due, interrupt_typed, suspend_typed;

// Returns a descriptor that does not block, or a stalled terminal would hold up signals. O_NONBLOCK
// on the inherited one would affect the shell too, so this needs the controlling terminal.
static int open_first_terminal(int first, int second, int third) {
  int stream = isatty(first) ? first : isatty(second) ? second : third;
  int own = tcgetsid(stream) == getsid(0) ? open("/dev/tty", O_RDWR | O_NONBLOCK) : -1;
  return own >= 0 ? own : dup(stream);
}

bool has_terminal(void) { return keyboard >= 0; }

bool is_interactive(void) { return has_terminal() && input_is_terminal && output_is_terminal; }

bool is_claimed(void) { return claimed; }

// Job control applies to the controlling terminal only, and tcgetpgrp fails on any other.
bool is_foreground(void) {
  pid_t group = tcgetpgrp(keyboard);
  return group < 0 || group == getpgrp();
}

void copy_size(void) {
  struct winsize size;
  if (ioctl(keyboard, TIOCGWINSZ, &size) == 0) {
    ioctl(master, TIOCSWINSZ, &size);
  }
}

// The result can be compared with memcmp.
static bool get_modes(struct termios *modes) {
  memset(modes, 0, sizeof *modes);
  bool found = tcgetattr(keyboard, modes) == 0;
  modes->c_lflag &= ~(tcflag_t)PENDIN; // on macOS, a state of the kernel's and no setting
  return found;
}

void begin_relay(const int *streams, int outer, int inner, bool clipboard) {
  keyboard = open_first_terminal(streams[0], streams[2], streams[1]);
  input_is_terminal = isatty(streams[0]);
  output_is_terminal = isatty(streams[1]);
  master = outer;
  fcntl(master, F_SETFL, O_NONBLOCK);
  struct termios modes;
  // From the background, the modes are those of whatever has the terminal, such as a prompt.
  if (is_foreground() && get_modes(&modes) && (is_interactive() || (modes.c_lflag & ICANON))) {
    tcsetattr(inner, TCSANOW, &modes);
  }
  copy_size();
  open_screen(dup(master), open_first_terminal(streams[1], streams[2], streams[0]), clipboard);
}

void end_relay(void) {
  release_terminal();
  close_screen();
  close(keyboard);
  close(master);
  keyboard = master = -1;
  waiting = 0;
  line_due = 0;
}

static bool has_input(void) {
  return wait_for(&(struct pollfd){.fd = keyboard, .events = POLLIN}, 1, 0) > 0;
}

// The switch to raw mode would turn a Ctrl-D that was typed ahead into a NUL byte.
static void read_typed_ahead(void) {
  while (users.c_lflag & ICANON && waiting + 1 < sizeof keys && has_input()) {
    size_t room = sizeof keys - 1 - waiting;
    ssize_t count = read(keyboard, keys + waiting, room);
    if (count < 0) {
      return;
    }
    waiting += (size_t)count;
    if (count == 0 || (keys[waiting - 1] != '\n' && (size_t)count < room)) {
      keys[waiting++] = users.c_cc[VEOF];
    }
  }
}

bool claim_terminal(void) {
  if (!has_terminal() || !is_foreground() || (!claimed && !get_modes(&users))) {
    return claimed = false;
  }
  if (!claimed) {
    read_typed_ahead();
  }
  raw = users;
  cfmakeraw(&raw);
  raw.c_cflag = users.c_cflag;
  // The rest of a pipeline prints to this terminal too, and needs its line ends translated.
  raw.c_oflag = output_is_terminal ? raw.c_oflag : users.c_oflag;
  copy_size();
  return claimed = tcsetattr(keyboard, TCSADRAIN, &raw) == 0 && get_modes(&raw);
}

bool release_terminal(void) {
  bool was = claimed;
  claimed = false;
  struct termios modes;
  if (was && is_foreground() && get_modes(&modes) && memcmp(&modes, &raw, sizeof raw) == 0) {
    tcsetattr(keyboard, TCSADRAIN, &users);
  }
  return was;
}

struct pollfd watch_keys(void) {
  bool wanted = claimed || (watches_lines && input_is_terminal && line_due == 0);
  return waiting > 0 ? (struct pollfd){.fd = master, .events = POLLOUT}
                     : (struct pollfd){.fd = wanted ? keyboard : -1, .events = POLLIN};
}

void pass_keys(void) {
  if (waiting == 0 && !claimed) {
    line_due = monotonic_millis() + UNREAD_MS;
    return;
  }
  if (waiting == 0) {
    ssize_t count = read(keyboard, keys, sizeof keys);
    if (count <= 0) {
      claimed = count < 0 && errno == EAGAIN;
      return;
    }
    waiting = (size_t)count;
    if (keys[waiting - 1] == users.c_cc[VINTR]) {
      interrupt_typed = monotonic_millis();
    } else if (keys[waiting - 1] == users.c_cc[VSUSP]) {
      suspend_typed = monotonic_millis();
    }
  }
  ssize_t written = write(master, keys, waiting);
  size_t done = written >= 0 ? (size_t)written : errno == EAGAIN ? 0 : waiting;
  memmove(keys, keys + done, waiting -= done);
}

void watch_unread_lines(void) { watches_lines = true; }

int unread_line_timeout(void) {
  long long left = line_due - monotonic_millis();
  return line_due == 0 ? -1 : left > 0 ? (int)left : 0;
}

bool has_unread_line(void) {
  if (unread_line_timeout() != 0) {
    return false;
  }
  line_due = 0;
  struct termios modes;
  return !claimed && is_foreground() && get_modes(&modes) && modes.c_lflag & ICANON && has_input();
}

bool was_typed(int key) {
  long long *last = key == VINTR ? &interrupt_typed : &suspend_typed, when = *last;
  *last = 0;
  return when != 0 && monotonic_millis() - when < JUST_TYPED_MS;
}
