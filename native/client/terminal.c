#include "terminal.h"

#include "common/clock.h"
#include "demand.h"
#include "screen.h"
#include "system.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

enum { UNREAD_MS = 300, JUST_TYPED_MS = 2000, MAX_PAUSE_MS = 50 };

static int keyboard = -1, master = -1;
static bool input_is_terminal, output_is_terminal, claimed, watches_lines;
static struct termios users, raw;
static unsigned char keys[4096];
static size_t waiting; // keys that the sandbox's terminal has had no room for
static long long line_due, interrupt_typed, suspend_typed;

// No event tells of the command's demand, so it is checked after a pause that doubles.
static bool by_line, line_waits;
static int pause_ms;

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

bool is_shared(void) { return by_line; }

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

static void check_soon(void) {
  pause_ms = 1;
  long long soon = monotonic_millis() + pause_ms;
  line_due = line_due != 0 && line_due < soon ? line_due : soon;
}

// The modes are checked before the output is shown: it may be a prompt for a password, or a query
// that the terminal answers at once.
static ssize_t read_output(char *text, size_t size) {
  ssize_t count = read_without_echo(text, size);
  if (count > 0 && by_line) {
    check_soon();
    if (!lines_suffice()) {
      claim_terminal();
    }
  }
  return count;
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
  begin_demand(keyboard, master, inner);
  open_screen(dup(master), read_output, open_first_terminal(streams[1], streams[2], streams[0]),
              clipboard);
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

// Takes one complete line. A Ctrl-D shows only in where the read ends, and is put back as a key.
static bool read_line(void) {
  size_t room = sizeof keys - 1 - waiting;
  ssize_t count =
      waiting + 1 < sizeof keys && has_input() ? read(keyboard, keys + waiting, room) : -1;
  if (count < 0) {
    return false;
  }
  waiting += (size_t)count;
  if (count == 0 || (keys[waiting - 1] != '\n' && (size_t)count < room)) {
    keys[waiting++] = users.c_cc[VEOF];
  }
  return true;
}

// The switch to raw mode would turn a Ctrl-D that was typed ahead into a NUL byte.
static void read_typed_ahead(void) {
  while ((users.c_lflag & ICANON) && read_line()) {
  }
}

bool share_terminal(void) {
  if (claimed || !has_terminal() || !is_foreground() || !get_modes(&users) ||
      !(users.c_lflag & ICANON) || !lines_suffice()) {
    return claim_terminal();
  }
  copy_size();
  follow_flushes(true);
  check_soon();
  return by_line = true;
}

static void stop_sharing(void) {
  follow_flushes(false);
  by_line = line_waits = false;
}

bool claim_terminal(void) {
  stop_sharing();
  if (!has_terminal() || !is_foreground() || (!claimed && !get_modes(&users))) {
    return claimed = false;
  }
  if (!claimed) {
    withdraw_offer();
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
  stop_sharing();
  bool was = claimed;
  claimed = false;
  struct termios modes;
  if (was && is_foreground() && get_modes(&modes) && memcmp(&modes, &raw, sizeof raw) == 0) {
    tcsetattr(keyboard, TCSADRAIN, &users);
  }
  return was;
}

struct pollfd watch_keys(void) {
  bool wanted =
      claimed || (by_line ? !line_waits : watches_lines && input_is_terminal && line_due == 0);
  return waiting > 0 ? (struct pollfd){.fd = master, .events = POLLOUT}
                     : (struct pollfd){.fd = wanted ? keyboard : -1, .events = POLLIN};
}

void pass_keys(void) {
  if (waiting == 0 && !claimed) {
    line_due = monotonic_millis() + (by_line ? 0 : UNREAD_MS);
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

int line_timeout(void) {
  long long left = line_due - monotonic_millis();
  return line_due == 0 ? -1 : left > 0 ? (int)left : 0;
}

static bool is_canonical(void) {
  struct termios modes;
  return is_foreground() && get_modes(&modes) && (modes.c_lflag & ICANON);
}

static void pass_demanded_lines(void) {
  // Another program, such as a second run, may have made the user's terminal raw.
  if (!lines_suffice() || (has_input() && !is_canonical())) {
    claim_terminal();
    return;
  }
  line_waits = has_input();
  enum demand demand = waiting == 0 ? current_demand() : NO_LINE;
  if (demand != NO_LINE) {
    while (read_line() && demand == ALL_LINES) {
    }
    note_passed_lines(keys, waiting);
    pause_ms = 1;
  }
  line_due = monotonic_millis() + pause_ms;
  pause_ms = 2 * pause_ms < MAX_PAUSE_MS ? 2 * pause_ms : MAX_PAUSE_MS;
}

bool serve_lines(void) {
  if (line_timeout() != 0) {
    return false;
  }
  line_due = 0;
  if (by_line) {
    pass_demanded_lines();
    return false;
  }
  if (claimed || !watches_lines || !is_canonical() || !has_input()) {
    return false;
  }
  if (lines_suffice() && current_demand() == NO_LINE) {
    offer_input();
    return false;
  }
  return true;
}

bool was_typed(int key) {
  long long *last = key == VINTR ? &interrupt_typed : &suspend_typed, when = *last;
  *last = 0;
  return when != 0 && monotonic_millis() - when < JUST_TYPED_MS;
}
