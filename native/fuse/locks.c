// Locks are taken on the real file, so they exclude the command and the user too. POSIX locks would
// all belong to this one process, so each owner gets an open file description, and locks of that.
#include "handlers.h"
#include "nodes.h"
#include "wal_index.h"
#include "workers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

struct owner {
  uint64_t id;
  const struct handle *handle; // through which it first locked
  int fd;
  bool writable;
  struct owner *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct owner *owners;

static struct owner **find(const struct handle *handle, uint64_t id) {
  struct owner **link = &owners;
  while (*link != NULL &&
         ((*link)->id != id || compare_inodes(&(*link)->handle->file, &handle->file) != 0)) {
    link = &(*link)->next;
  }
  return link;
}

static void drop(struct owner **link) {
  struct owner *owner = *link;
  if (owner != NULL) {
    *link = owner->next;
    fcntl(owner->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    discard_fd(&owner->fd);
    free(owner);
  }
}

void drop_owners_locks(const struct handle *handle, uint64_t owner) {
  pthread_mutex_lock(&mutex);
  drop(find(handle, owner));
  release_idle_wal_indexes();
  pthread_mutex_unlock(&mutex);
}

void drop_handles_locks(const struct handle *handle) {
  pthread_mutex_lock(&mutex);
  for (struct owner **link = &owners; *link != NULL;) {
    if ((*link)->handle == handle) {
      drop(link);
    } else {
      link = &(*link)->next;
    }
  }
  release_idle_wal_indexes();
  pthread_mutex_unlock(&mutex);
}

static struct flock range(uint32_t type, uint64_t first, uint64_t last) {
  return (struct flock){.l_type = (short)type,
                        .l_start = (off_t)first,
                        .l_len = last >= INT64_MAX ? 0 : (off_t)(last - first + 1)};
}

// For an owner that began with a read-only descriptor, which can take no write lock.
static bool copy_read_locks(int from, int to) {
  char line[256];
  snprintf(line, sizeof line, "/proc/self/fdinfo/%d", from);
  FILE *info = fopen(line, "re");
  bool ok = info != NULL;
  while (ok && fgets(line, sizeof line, info) != NULL) {
    unsigned long long first, last = INT64_MAX; // for "EOF"
    if (sscanf(line, "lock: %*s OFDLCK %*s READ %*s %*s %llu %llu", &first, &last) > 0) {
      struct flock lock = range(F_RDLCK, first, last);
      ok = fcntl(to, F_OFD_SETLK, &lock) == 0;
    }
  }
  return info != NULL && fclose(info) == 0 && ok;
}

static bool suffices(const struct owner *owner, uint32_t type) {
  return owner != NULL && (owner->writable || type != F_WRLCK);
}

// Called with the mutex, which it unlocks meanwhile: the gate may keep an open waiting. If the
// file's mode forbids the open by now, the owner shares the handle's description.
static struct owner *add_owner(const struct handle *handle, uint64_t id, uint32_t type) {
  pthread_mutex_unlock(&mutex);
  int opened = reopen(handle->fd, handle->writable ? O_RDWR : O_RDONLY);
  DISCARDED int fd = keep_fd(opened == -EACCES ? copy_fd(handle->fd) : opened);
  pthread_mutex_lock(&mutex);
  struct owner **old = find(handle, id), *owner;
  if (suffices(*old, type)) {
    return *old;
  }
  if (fd < 0 || (*old != NULL && !copy_read_locks((*old)->fd, fd)) ||
      (owner = malloc(sizeof *owner)) == NULL) {
    return NULL;
  }
  drop(old);
  *owner = (struct owner){id, handle, fd, handle->writable, owners};
  fd = -1;
  return owners = owner;
}

static int try_range(const struct fuse_lk_in *in) {
  const struct handle *handle = handle_of(in->fh);
  struct flock lock = range(in->lk.type, in->lk.start, in->lk.end);
  pthread_mutex_lock(&mutex);
  struct owner *owner = *find(handle, in->owner);
  if (in->lk.type != F_UNLCK && !suffices(owner, in->lk.type)) {
    owner = add_owner(handle, in->owner, in->lk.type);
  }
  bool locks = in->lk.type != F_UNLCK;
  int error = move_wal_lock(handle, &lock) && locks ? hold_wal_index(handle) : 0;
  if (error == 0) {
    error = owner != NULL ? errno_of(fcntl(owner->fd, F_OFD_SETLK, &lock)) : locks ? ENOLCK : 0;
  }
  release_idle_wal_indexes();
  pthread_mutex_unlock(&mutex);
  return error;
}

static int try_lock(const struct fuse_lk_in *in) {
  int kind = in->lk.type == F_RDLCK ? LOCK_SH : in->lk.type == F_WRLCK ? LOCK_EX : LOCK_UN;
  return in->lk_flags & FUSE_LK_FLOCK ? errno_of(flock(handle_of(in->fh)->fd, kind | LOCK_NB))
                                      : try_range(in);
}

// It polls, since only a signal could end a blocking call when the caller is interrupted.
//
// As on NFS, a lock also passes the file's content on. mtime would miss a write through mmap, as to
// SQLite's WAL index, and one within the same tick of the clock.
int set_lock(struct request *request) {
  const struct fuse_lk_in *in = request->in;
  if (in->lk.type == F_UNLCK) {
    invalidate_pages(request);
    return try_lock(in);
  }
  await_releases();
  int error = try_lock(in);
  for (unsigned attempt = 0; error == EAGAIN && request->header->opcode == FUSE_SETLKW; attempt++) {
    error = pause_request(request, attempt);
    error = error != 0 ? error : try_lock(in);
  }
  if (error == 0) {
    invalidate_pages(request);
  }
  return error;
}

int get_lock(struct request *request) {
  const struct fuse_lk_in *in = request->in;
  const struct handle *handle = handle_of(in->fh);
  struct flock lock = range(in->lk.type, in->lk.start, in->lk.end);
  await_releases();
  pthread_mutex_lock(&mutex);
  const struct owner *owner = *find(handle, in->owner);
  int error = errno_of(fcntl(owner != NULL ? owner->fd : handle->fd, F_OFD_GETLK, &lock));
  pthread_mutex_unlock(&mutex);
  struct fuse_file_lock out = {
      .start = (uint64_t)lock.l_start,
      .end = lock.l_len == 0 ? INT64_MAX : (uint64_t)lock.l_start + (uint64_t)lock.l_len - 1,
      .type = (uint32_t)lock.l_type};
  return error != 0 ? error : reply_with(request, &out, sizeof out);
}
