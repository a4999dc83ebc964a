#include "descent.h"

#include "archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEPT_OPEN = 64 };

static struct level {
  int fd;
  dev_t device;
  ino_t inode;
  void *state;
} * levels;
static size_t depth, room;

size_t descent_depth(void) { return depth; }

int descent_folder(void) { return levels[depth - 1].fd; }

void *descent_state(void) { return levels[depth - 1].state; }

void descend(int folder, void *state) {
  struct stat status;
  must(fstat(folder, &status) == 0, "a folder");
  if (depth == room) {
    struct level *larger = realloc(levels, (room + 1024) * sizeof *levels);
    must(larger != NULL, "a folder");
    levels = larger;
    room += 1024;
  }
  if (depth > KEPT_OPEN) {
    close(levels[depth - 1].fd);
    levels[depth - 1].fd = -1;
  }
  levels[depth++] = (struct level){folder, status.st_dev, status.st_ino, state};
}

int ascend(void) {
  int left = levels[--depth].fd;
  if (depth == 0 || levels[depth - 1].fd >= 0) {
    return left;
  }
  struct level *parent = &levels[depth - 1];
  struct stat status;
  int fd = openat(left, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0 || fstat(fd, &status) < 0 || status.st_dev != parent->device ||
      status.st_ino != parent->inode) {
    errno = EAGAIN;
    return -1;
  }
  parent->fd = fd;
  return left;
}
