#include "demand.h"

#include "readers.h"
#include "system.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

static int keyboard = -1, master = -1;
static bool observable, packets, offered;
static struct termios first_modes;
static pid_t first_job;
static int typed; // the bytes in the user's complete lines, when last counted
static char echo[2 * 4096];
static size_t echo_size, echoed;

// The result can be compared with memcmp.
static struct termios inner_modes(void) {
  struct termios modes;
  memset(&modes, 0, sizeof modes);
  tcgetattr(master, &modes);
  return modes;
}

void begin_demand(int user, int outer, int inner) {
  keyboard = user;
  master = outer;
  // A guest's master and slave belong to two terminals, which only carry bytes and modes.
  int peer = open_inner(master);
  struct stat given, real;
  observable = fstat(inner, &given) == 0 && fstat(peer, &real) == 0 && given.st_ino == real.st_ino;
  close(peer);
  first_modes = inner_modes();
  packets = offered = false;
  first_job = typed = 0;
  echo_size = echoed = 0;
}

bool lines_suffice(void) {
  if (!observable || !(first_modes.c_lflag & ICANON)) {
    return false;
  }
  pid_t job = tcgetpgrp(master);
  bool is_commands = job > 0 && job != tcgetsid(master);
  first_job = first_job == 0 && is_commands ? job : first_job;
  struct termios modes = inner_modes();
  return (!is_commands || job == first_job) && memcmp(&modes, &first_modes, sizeof modes) == 0;
}

void follow_flushes(bool on) {
  if (on != packets && ioctl(master, TIOCPKT, &(int){on}) == 0) {
    packets = on;
  }
}

static bool has_unread_input(int inner) {
  return wait_for(&(struct pollfd){.fd = inner, .events = POLLIN}, 1, 0) > 0;
}

static int count_typed(void) {
  int before = typed;
  ioctl(keyboard, FIONREAD, &typed);
  return typed - before;
}

enum demand current_demand(void) {
  if (count_typed() == 1) {
    return ALL_LINES;
  }
  if (!has_unread_input(keyboard)) {
    return NO_LINE;
  }
  // Opened each time: the master reports EIO only once nothing holds the other end.
  int inner = open_inner(master);
  bool waits = inner < 0 || (!has_unread_input(inner) && has_reader(master, inner));
  close(inner);
  return waits ? ONE_LINE : NO_LINE;
}

void offer_input(void) { offered = offered || write(master, &first_modes.c_cc[VEOF], 1) == 1; }

void withdraw_offer(void) {
  if (offered) {
    int inner = open_inner(master);
    tcflush(inner, TCIFLUSH);
    close(inner);
    offered = false;
  }
}

// As echo_char in the kernel's n_tty.c. Where this is wrong, a line merely shows twice.
void note_passed_lines(const unsigned char *lines, size_t size) {
  count_typed();
  echo_size = echoed = 0;
  for (size_t i = 0; (first_modes.c_lflag & ECHO) && i < size && echo_size + 1 < sizeof echo; i++) {
    unsigned char key = lines[i];
    if (key == first_modes.c_cc[VEOF]) {
      continue;
    }
    if (key == '\n' && (first_modes.c_oflag & OPOST) && (first_modes.c_oflag & ONLCR)) {
      echo[echo_size++] = '\r';
    } else if (key < ' ' && key != '\t' && key != '\n' && (first_modes.c_lflag & ECHOCTL)) {
      echo[echo_size++] = '^';
      key ^= 0x40;
    }
    echo[echo_size++] = (char)key;
  }
}

// Under TIOCPKT, each read starts with a byte of status.
static ssize_t read_packet(char *text, size_t size) {
  ssize_t count = read(master, text, size);
  if (!packets || count <= 0) {
    return count;
  }
  if (text[0] & TIOCPKT_FLUSHREAD) {
    tcflush(keyboard, TCIFLUSH);
  }
  memmove(text, text + 1, (size_t)--count);
  errno = EAGAIN;
  return count > 0 ? count : -1;
}

ssize_t read_without_echo(char *text, size_t size) {
  // The echo may come in parts. What has matched is held back, and shown if the rest does not.
  memcpy(text, echo, echoed);
  ssize_t count = read_packet(text + echoed, size - echoed);
  if (count <= 0 || echo_size == 0) {
    return count;
  }
  size_t length = echoed + (size_t)count, common = length < echo_size ? length : echo_size;
  size_t dropped = memcmp(text, echo, common) == 0 ? common : 0;
  echoed = dropped < echo_size ? dropped : 0;
  echo_size = echoed > 0 ? echo_size : 0;
  memmove(text, text + dropped, length - dropped);
  errno = EAGAIN;
  return length > dropped ? (ssize_t)(length - dropped) : -1;
}
