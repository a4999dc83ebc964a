#include "terminal.h"

#include "copy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static int keyboard = -1, master = -1;
static struct termios users;
static bool claimed;
static unsigned char keys[4096], last_key;
static size_t waiting; // keys that the command's terminal has had no room for

static int first_terminal(int first, int second, int third) {
  return isatty(first) ? first : isatty(second) ? second : isatty(third) ? third : -1;
}

bool has_terminal(void) { return first_terminal(0, 1, 2) >= 0; }

bool is_interactive(void) { return isatty(0) && isatty(1); }

bool is_claimed(void) { return claimed; }

// Job control applies to the controlling terminal only, and the call fails on any other.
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

static void restore(void) { release_terminal(); }

void begin_relay(int outer, int inner, int *streams, bool clipboard) {
  keyboard = first_terminal(0, 2, 1);
  master = outer;
  struct termios modes;
  // From the background, the modes are those of whatever has the terminal, such as a prompt.
  if (is_foreground() && tcgetattr(keyboard, &modes) == 0 &&
      (is_interactive() || (modes.c_lflag & ICANON))) {
    tcsetattr(inner, TCSANOW, &modes);
  }
  if (!is_interactive() && tcgetattr(inner, &modes) == 0) {
    modes.c_oflag &= ~(tcflag_t)OPOST; // the user's terminal goes on translating line ends
    tcsetattr(inner, TCSANOW, &modes);
  }
  copy_size();
  begin_copy(dup(master), first_terminal(1, 2, 0), !clipboard);
  for (int stream = 0; stream < 3; stream++) {
    streams[stream] = isatty(stream) ? inner : streams[stream];
  }
  atexit(restore);
}

bool claim_terminal(void) {
  if (keyboard < 0 || !is_foreground() || (!claimed && tcgetattr(keyboard, &users) < 0)) {
    return claimed = false;
  }
  struct termios raw = users;
  cfmakeraw(&raw);
  raw.c_cflag = users.c_cflag;
  raw.c_oflag = is_interactive() ? raw.c_oflag : users.c_oflag;
  copy_size();
  return claimed = tcsetattr(keyboard, TCSADRAIN, &raw) == 0;
}

bool release_terminal(void) {
  bool was = claimed;
  claimed = false;
  if (was && is_foreground()) {
    tcsetattr(keyboard, TCSADRAIN, &users);
  }
  return was;
}

struct pollfd watch_keys(void) {
  return waiting > 0 ? (struct pollfd){.fd = master, .events = POLLOUT}
                     : (struct pollfd){.fd = claimed ? keyboard : -1, .events = POLLIN};
}

void pass_keys(void) {
  if (waiting == 0) {
    ssize_t count = read(keyboard, keys, sizeof keys);
    if (count <= 0) {
      claimed = count < 0 && errno == EAGAIN;
      return;
    }
    waiting = (size_t)count;
    last_key = keys[waiting - 1];
  }
  ssize_t written = write(master, keys, waiting);
  size_t done = written >= 0 ? (size_t)written : errno == EAGAIN ? 0 : waiting;
  memmove(keys, keys + done, waiting -= done);
}

bool was_typed(int key) { return last_key != 0 && last_key == users.c_cc[key]; }
