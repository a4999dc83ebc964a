#include "links.h"

#include "calls.h"
#include "common/fd.h"
#include "gate.h"
#include "lock.h"
#include "path.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

// A file all of whose names the gate has made.
struct own {
  struct inode_id id;
  long long birth; // tells it from a later file with its number, if the host has removed it
  nlink_t names;
};

static void *own_files;
static atomic_size_t own_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void forget(struct own *own) {
  tdelete(own, &own_files, compare_inodes);
  own_count--;
  free(own);
}

static struct own *find(const struct stat *file) {
  struct inode_id id = inode_id(file);
  struct own **found = tfind(&id, &own_files, compare_inodes);
  return found == NULL ? NULL : *found;
}

static long long birth_of(int file) {
  struct statx status;
  return statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
                 (status.stx_mask & STATX_BTIME)
             ? status.stx_btime.tv_sec % (1LL << 32) * 1000000000 + status.stx_btime.tv_nsec
             : 0;
}

bool has_own_links(void) { return own_count > 0; }

bool has_other_own_names(const struct stat *status) {
  pthread_mutex_lock(&mutex);
  const struct own *own = find(status);
  bool has = own != NULL && own->names > 1;
  pthread_mutex_unlock(&mutex);
  return has;
}

void note_unlink(const struct stat *before) {
  pthread_mutex_lock(&mutex);
  struct own *own = before->st_mode == 0 ? NULL : find(before);
  if (own != NULL && --own->names == 0) {
    forget(own);
  }
  pthread_mutex_unlock(&mutex);
}

bool has_writer(const char *path, int flags) {
  SCOPED int fd = open(path, flags | O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return fd >= 0 && !take_lease(fd, F_RDLCK) && errno == EAGAIN;
}

// If a descriptor's name was unlinked, the file's remaining name is unknown and may be protected.
// But the supervisor gives no file a protected name while it is open for writing, so that one is
// safe.
static bool is_shared(const struct place *place) {
  if (place->path_class.zone != GATED || !S_ISREG(place->status.st_mode) ||
      place->status.st_nlink <= !place->unlinked) {
    return false;
  }
  SCOPED int file = open_place(place);
  long long birth = birth_of(file);
  pthread_mutex_lock(&mutex);
  struct own *own = find(&place->status);
  bool shared = own == NULL || own->birth != birth || place->status.st_nlink > own->names;
  pthread_mutex_unlock(&mutex);
  return shared || (place->unlinked && !has_writer(fd_path(file).text, 0));
}

// A judged name must never share its inode with a name that can be written freely.
void note_link(const struct place *source, const struct place *target, int file) {
  const struct stat *before = &source->status;
  bool is_own = !target->path_class.judged && (source->unlinked || !source->path_class.judged) &&
                !is_shared(source);
  struct own now = {inode_id(before), birth_of(file), before->st_nlink + 1};
  pthread_mutex_lock(&mutex);
  struct own *own = find(before);
  if (own != NULL) {
    forget(own);
  }
  if (is_own && (own = malloc(sizeof *own)) != NULL) {
    *own = now;
    own_count += tsearch(own, &own_files, compare_inodes) != NULL;
  }
  pthread_mutex_unlock(&mutex);
}

static void copy_metadata(int from, int to, const struct stat *status) {
  char names[4096], value[XATTR_SIZE_MAX];
  ssize_t size = flistxattr(from, names, sizeof names);
  for (const char *name = names; name < names + size; name += strlen(name) + 1) {
    ssize_t length = fgetxattr(from, name, value, sizeof value);
    if (length >= 0) {
      fsetxattr(to, name, value, (size_t)length, 0);
    }
  }
  (void)!fchown(to, (uid_t)-1, status->st_gid);
  fchmod(to, status->st_mode & 07777);
  futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
}

static int copy(int from, int to, const struct stat *status) {
  ssize_t count;
  do { // the first shares blocks where the file system can
    count = copy_file_range(from, NULL, to, NULL, 1 << 30, 0);
    count = count < 0 ? sendfile(to, from, NULL, 1 << 30) : count;
  } while (count > 0);
  int error = errno_of(count);
  copy_metadata(from, to, status);
  return error;
}

struct draft_name {
  char text[24];
};

static struct draft_name draft_name(void) {
  unsigned long long token = 0;
  struct draft_name name;
  (void)!getrandom(&token, sizeof token, 0);
  snprintf(name.text, sizeof name.text, ".berm-%016llx", token);
  return name;
}

static int put_in_place(struct place *place, const char *draft, int error) {
  error = error != 0 ? error : errno_of(renameat(place->folder, draft, place->folder, place->name));
  if (error != 0) {
    unlinkat(place->folder, draft, 0);
  }
  return error != 0 ? error : inspect(place);
}

static int open_for_reading(const struct place *place) {
  return openat(place->folder, place->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool is_replaceable(const struct place *place) {
  SCOPED int fd = open_for_reading(place);
  return fd >= 0 && place->status.st_nlink == 1 && faccessat(place->folder, ".", W_OK, 0) == 0 &&
         take_lease(fd, F_WRLCK);
}

int replace_with_empty(struct place *place) {
  struct draft_name draft = draft_name();
  SCOPED int original = open_for_reading(place);
  SCOPED int own = original < 0 ? -1
                                : openat(place->folder, draft.text,
                                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (own < 0) {
    return errno;
  }
  copy_metadata(original, own, &place->status);
  return put_in_place(place, draft.text, 0);
}

// The copy has a name only while the lock is exclusive, so no caller can open it meanwhile.
static int replace_with_copy(struct place *place) {
  struct stat before = place->status;
  SCOPED int original = open_for_reading(place);
  if (original < 0) {
    return errno == EWOULDBLOCK ? LEASED : errno == ENOENT ? AGAIN : errno;
  }
  unlock_names();
  start_successor();
  SCOPED int own = openat(place->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  int error = own < 0 ? 0 : copy(original, own, &before);
  lock_names(true);
  if (error != 0 || !is_in_place(place) || inspect(place) != 0 ||
      place->status.st_ino != before.st_ino) {
    return error != 0 ? error : AGAIN;
  }
  struct draft_name draft = draft_name();
  const char *name = draft.text;
  if (own >= 0) {
    error = errno_of(linkat(AT_FDCWD, fd_path(own).text, place->folder, name, AT_SYMLINK_FOLLOW));
  } else { // NFS has no O_TMPFILE
    own = openat(place->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    error = own < 0 ? errno : copy(original, own, &before);
  }
  return put_in_place(place, name, error);
}

int break_hard_link(struct place *place) {
  if (!is_shared(place)) {
    return 0;
  }
  int error = place->unlinked ? EACCES : find_name(place);
  return error != 0 ? error : replace_with_copy(place);
}
