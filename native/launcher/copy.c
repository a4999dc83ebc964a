#include "copy.h"

#include "client/system.h"
#include "fail.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { DRAIN_ROUNDS = 64 }; // far more than a pipe holds

static struct copy { int from, to; } copy[MAX_COPIES];
static size_t copies;
static bool lost;

void pipe_files(int *streams) {
  struct stat file[3] = {0};
  for (int stream = 1; stream < 3; stream++) {
    int ends[2];
    if (fstat(stream, &file[stream]) < 0 || !S_ISREG(file[stream].st_mode)) {
      continue;
    }
    if (stream == 2 && file[1].st_dev == file[2].st_dev && file[1].st_ino == file[2].st_ino) {
      streams[2] = streams[1]; // one pipe keeps the order
    } else if (pipe(ends) == 0) {
      fcntl(ends[0], F_SETFL, O_NONBLOCK);
      copy[copies++] = (struct copy){ends[0], stream};
      streams[stream] = ends[1];
    } else {
      fail("cannot make a pipe: %s; close some files", strerror(errno));
    }
  }
}

static bool write_all(int to, const char *text, size_t size) {
  for (ssize_t count; size > 0; text += count, size -= (size_t)count) {
    if ((count = write(to, text, size)) < 0) {
      return false;
    }
  }
  return true;
}

// Returns whether there may be more at once.
static bool step(struct copy *one) {
  static char text[1 << 16];
  ssize_t count = one->from < 0 ? -1 : read(one->from, text, sizeof text);
  size_t size = count > 0 ? (size_t)count : 0;
  bool failed = !write_all(one->to, text, size);
  if (failed) {
    lost = true;
    fprintf(stderr, "berm: cannot write the command's output: %s\n", strerror(errno));
  }
  if (one->from >= 0 && (failed || count == 0 || (count < 0 && errno != EAGAIN))) {
    close(one->from);
    one->from = -1;
  }
  return count > 0;
}

void watch_copies(struct pollfd *source) {
  for (size_t i = 0; i < MAX_COPIES; i++) {
    source[i] = (struct pollfd){.fd = i < copies ? copy[i].from : -1, .events = POLLIN};
  }
}

void serve_copies(const struct pollfd *source) {
  for (size_t i = 0; i < copies; i++) {
    if (source[i].revents != 0) {
      step(&copy[i]);
    }
  }
}

void drain_copies(void) {
  for (size_t i = 0; i < copies; i++) {
    for (int round = 0; round < DRAIN_ROUNDS && step(&copy[i]); round++) {
    }
  }
}

static bool copies_to(int fd) {
  for (size_t i = 0; i < copies; i++) {
    if (copy[i].from >= 0 && (copy[i].to == fd || fd < 0)) {
      return true;
    }
  }
  return false;
}

void leave_copier(void) {
  int highest = 2;
  for (size_t i = 0; i < copies; i++) {
    highest = copy[i].from > highest ? copy[i].from : highest;
  }
  if (!copies_to(-1) || fork() != 0) {
    return;
  }
  setsid();
  close_from(highest + 1);
  for (int fd = 0; fd < highest; fd++) {
    bool needed = copies_to(fd);
    for (size_t i = 0; i < copies; i++) {
      needed |= copy[i].from == fd;
    }
    if (!needed) {
      close(fd);
    }
  }
  struct pollfd source[MAX_COPIES];
  while (watch_copies(source), copies_to(-1) && wait_for(source, MAX_COPIES, -1) >= 0) {
    serve_copies(source);
  }
  _exit(0);
}

bool lost_output(void) { return lost; }
