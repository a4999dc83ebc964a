#include "wal_index.h"

#include "descriptors.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LOCK = 120, LOCKS = 8, TO_SPARE_BYTES = 1 << 30 };
static const char SUFFIX[] = "-shm";

static struct held_index {
  struct inode_id file;
  int fd;
  struct held_index *next;
} * held;

static struct flock all_locks(short type, off_t offset) {
  return (struct flock){.l_type = type, .l_start = FIRST_LOCK + offset, .l_len = LOCKS};
}

static bool is_wal_index(int fd) {
  char path[PATH_MAX];
  ssize_t start = readlink(fd_path(fd).text, path, sizeof path) - (ssize_t)strlen(SUFFIX);
  return start > 0 && memcmp(path + start, SUFFIX, strlen(SUFFIX)) == 0;
}

// A read-only connection writes no page back.
bool move_wal_lock(const struct handle *handle, struct flock *lock) {
  bool moves = handle->writable && lock->l_start >= FIRST_LOCK && lock->l_len > 0 &&
               lock->l_len <= FIRST_LOCK + LOCKS - lock->l_start && is_wal_index(handle->fd);
  lock->l_start += moves ? TO_SPARE_BYTES : 0;
  return moves;
}

int hold_wal_index(const struct handle *handle) {
  for (const struct held_index *index = held; index != NULL; index = index->next) {
    if (compare_inodes(&index->file, &handle->file) == 0) {
      return 0;
    }
  }
  struct flock lock = all_locks(F_WRLCK, 0);
  struct held_index *index = malloc(sizeof *index);
  DISCARDED int fd = keep_fd(copy_fd(handle->fd));
  int error = index == NULL || fd < 0 ? ENOLCK : errno_of(fcntl(fd, F_OFD_SETLK, &lock));
  if (error != 0) {
    free(index);
    return error;
  }
  *index = (struct held_index){handle->file, fd, held};
  held = index;
  fd = -1;
  return 0;
}

void release_idle_wal_indexes(void) {
  for (struct held_index **link = &held, *index; (index = *link) != NULL;) {
    struct flock other = all_locks(F_WRLCK, TO_SPARE_BYTES), own = all_locks(F_UNLCK, 0);
    if (fcntl(index->fd, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK) {
      link = &index->next;
      continue;
    }
    *link = index->next;
    fcntl(index->fd, F_OFD_SETLK, &own);
    discard_fd(&index->fd);
    free(index);
  }
}
