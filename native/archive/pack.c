#include "pack.h"

#include "descent.h"
#include "files/files.h"
#include "xattrs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TO_READ = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

struct listing {
  char **names;
  size_t count, next;
  mode_t mode;
};

// An inode with several names, or a mount point.
struct known_inode {
  dev_t device;
  ino_t inode;
  uint64_t link;
};

static bool inside, with_contents;
static dev_t root_device;
static void *mount_points, *linked;
static uint64_t links;

static int compare_known(const void *first, const void *second) {
  const struct known_inode *a = first, *b = second;
  return a->inode != b->inode     ? (a->inode < b->inode ? -1 : 1)
         : a->device != b->device ? (a->device < b->device ? -1 : 1)
                                  : 0;
}

static struct known_inode *find(void **set, const struct stat *status) {
  struct known_inode key = {status->st_dev, status->st_ino, 0};
  struct known_inode **found = tfind(&key, set, compare_known);
  return found == NULL ? NULL : *found;
}

static void remember(void **set, const struct stat *status, uint64_t link) {
  struct known_inode *known = malloc(sizeof *known);
  must(known != NULL, "an inode");
  *known = (struct known_inode){status->st_dev, status->st_ino, link};
  must(tsearch(known, set, compare_known) != NULL, "an inode");
}

static bool is_foreign(const struct stat *status) {
  return inside ? find(&mount_points, status) != NULL : status->st_dev != root_device;
}

// tmpfs does not update a file's times for a write through mmap, so only its data shows a change.
static uint64_t mix(uint64_t sum, uint64_t word) {
  __uint128_t product = (__uint128_t)(sum ^ word) * 0x9e3779b97f4a7c15;
  return ((uint64_t)product ^ (uint64_t)(product >> 64)) + sum + 1;
}

struct contents {
  uint64_t checksum, bytes;
};

// Returns false at the end of a file that has shrunk.
static bool take_extent(int file, off_t at, size_t most, bool keep_zeros, bool send,
                        struct contents *contents) {
  static uint64_t words[MAX_EXTENT / 8 + 1];
  ssize_t count = pread(file, words, most, at);
  must(count >= 0, "a file");
  size_t size = (size_t)count;
  memset((char *)words + size, 0, 8);
  uint64_t sum = mix(contents->checksum, (uint64_t)at), any = 0;
  for (size_t i = 0; i < (size + 7) / 8; i++) {
    sum = mix(sum, words[i]);
    any |= words[i];
  }
  if (size > 0 && (keep_zeros || any != 0)) {
    *contents = (struct contents){sum, contents->bytes + size};
    if (send) {
      put_number((uint64_t)at, 8);
      put_number(size, 4);
      put_bytes(words, size);
    }
  }
  return size == most;
}

// gVisor has no SEEK_DATA. There, a block of zeros is taken for a hole.
static struct contents take_extents(int file, const struct stat *status, bool send) {
  struct contents contents = {0, 0};
  off_t size = status->st_size;
  bool small_and_dense = size <= MAX_EXTENT && status->st_blocks * 512 >= size;
  for (off_t at = 0; at < size;) {
    off_t data = small_and_dense ? 0 : lseek(file, at, SEEK_DATA);
    if (data < 0 && errno == ENXIO) {
      break;
    }
    off_t end = small_and_dense || data < 0 ? size : lseek(file, data, SEEK_HOLE);
    end = end <= data || end > size ? size : end;
    for (at = data < 0 ? at : data; at < end;) {
      size_t most = end - at < MAX_EXTENT ? (size_t)(end - at) : MAX_EXTENT;
      if (!take_extent(file, at, most, data >= 0, send, &contents)) {
        return contents;
      }
      at += (off_t)most;
    }
  }
  return contents;
}

static bool is_wanted(const struct archive_entry *entry) {
  if (entry->size <= MAX_EXTENT) {
    return true;
  }
  must(fflush(stdout) == 0, entry->name);
  return get_number(1) != 0;
}

static void pack_file(int file, const struct stat *status, struct archive_entry *entry) {
  struct contents contents = take_extents(file, status, false);
  entry->checksum = contents.checksum;
  entry->flags |= contents.bytes < entry->size ? SPARSE : 0;
  put_entry(entry);
  if (is_wanted(entry)) {
    put_number(take_extents(file, status, true).checksum, 8);
    put_number(0, 4);
  }
}

static int compare_names(const void *first, const void *second) {
  return strcmp(*(char *const *)first, *(char *const *)second);
}

static void enter(int folder, mode_t mode) {
  struct listing *listing = calloc(1, sizeof *listing);
  must(listing != NULL, "a folder");
  listing->mode = mode;
  descend(folder, listing);
  DIR *stream = fdopendir(dup(folder));
  must(stream != NULL, "a folder");
  size_t room = 0;
  for (struct dirent *found; (errno = 0, found = readdir(stream)) != NULL;) {
    if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0) {
      continue;
    }
    if (listing->count == room) {
      room = 2 * room + 1;
      must((listing->names = realloc(listing->names, room * sizeof(char *))) != NULL, "a folder");
    }
    must((listing->names[listing->count++] = strdup(found->d_name)) != NULL, "a folder");
  }
  must(errno == 0 || errno == ENOENT, "a folder");
  closedir(stream);
  if (listing->count > 0) {
    qsort(listing->names, listing->count, sizeof(char *), compare_names);
  }
}

static mode_t missing_rights(mode_t mode) {
  return inside ? (S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR) & ~mode : 0;
}

static void restore_mode(int fd, mode_t mode) {
  if (missing_rights(mode) != 0) {
    fchmod(fd, mode & 07777);
  }
}

static bool leave(void) {
  struct listing *listing = descent_state();
  int folder = ascend();
  if (folder >= 0) {
    restore_mode(folder, listing->mode);
    close(folder);
  }
  free(listing->names);
  free(listing);
  return folder >= 0;
}

// Closed folders get their modes back after a failure too.
static void leave_all(void) {
  while (descent_depth() > 0 && leave()) {
  }
}

static void describe(const struct stat *status, struct archive_entry *entry) {
  entry->mode = status->st_mode;
  entry->seconds = status->st_mtim.tv_sec;
  entry->nanoseconds = (uint32_t)status->st_mtim.tv_nsec;
  entry->size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0;
}

// The whiteouts of an overlay share one inode, and are no hard links of the sandbox's.
static void number_link(const struct stat *status, struct archive_entry *entry) {
  if (status->st_nlink > 1 && !S_ISDIR(status->st_mode) && !S_ISCHR(status->st_mode)) {
    struct known_inode *first = find(&linked, status);
    entry->link = first == NULL ? ++links : first->link;
    entry->flags |= first == NULL ? 0 : LATER_NAME;
    if (first == NULL) {
      remember(&linked, status, entry->link);
    }
  }
}

static void pack_opened(int parent, const char *path, const struct stat *seen,
                        struct archive_entry *entry) {
  mode_t mode = seen->st_mode;
  if (missing_rights(mode) != 0) {
    fchmodat(parent, path, (mode & 07777) | missing_rights(mode), 0);
  }
  int fd = openat(parent, path, TO_READ);
  if (fd < 0 && errno == ENOENT && entry->depth > 0) {
    return;
  }
  struct stat status;
  must(fd >= 0 && fstat(fd, &status) == 0, entry->name);
  errno = EAGAIN; // a running process has put something else at the name
  must((status.st_mode & S_IFMT) == (mode & S_IFMT) && !is_foreign(&status), entry->name);
  status.st_mode = mode;
  describe(&status, entry);
  number_link(&status, entry);
  read_xattrs(fd, entry);
  if (S_ISDIR(mode)) {
    enter(fd, mode);
    put_entry(entry);
    return;
  }
  restore_mode(fd, mode);
  if (entry->flags & LATER_NAME) {
    put_entry(entry);
  } else {
    pack_file(fd, &status, entry);
  }
  close(fd);
}

// Where there is no O_TMPFILE, as in gVisor, berm-files gives an upload such a name until it is
// whole.
static bool is_unfinished_upload(const struct stat *status, const char *name) {
  return inside && S_ISREG(status->st_mode) &&
         strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0;
}

static void pack_entry(int parent, const char *path, const char *name) {
  struct archive_entry entry = {.depth = (int32_t)descent_depth()};
  snprintf(entry.name, sizeof entry.name, "%s", name);
  struct stat status;
  if (fstatat(parent, path, &status, AT_SYMLINK_NOFOLLOW) < 0) {
    must(errno == ENOENT && entry.depth > 0, name);
    return;
  }
  root_device = entry.depth == 0 ? status.st_dev : root_device;
  if (is_foreign(&status) || is_unfinished_upload(&status, name)) {
    return;
  }
  if (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && with_contents)) {
    pack_opened(parent, path, &status, &entry);
    return;
  }
  if (S_ISLNK(status.st_mode) &&
      readlinkat(parent, path, entry.target, sizeof entry.target - 1) < 0) {
    must(errno == ENOENT, name);
    return;
  }
  describe(&status, &entry);
  number_link(&status, &entry);
  put_entry(&entry);
}

static void pack_root(int parent, const char *path, const char *name) {
  // A hard link cannot be restored across roots, which are separate mounts.
  while (linked != NULL) {
    struct known_inode *known = *(struct known_inode **)linked;
    tdelete(known, &linked, compare_known);
    free(known);
  }
  pack_entry(parent, path, name);
  while (descent_depth() > 0) {
    struct listing *listing = descent_state();
    if (listing->next == listing->count) {
      must(leave(), "a folder that was moved");
    } else {
      char *child = listing->names[listing->next++];
      pack_entry(descent_folder(), child, child);
      free(child);
    }
  }
}

static void begin(void) {
  static char buffer[MAX_EXTENT];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  signal(SIGPIPE, SIG_IGN);
  atexit(leave_all);
}

static _Noreturn void finish(void) {
  put_number((uint32_t)END, 4);
  must(fflush(stdout) == 0, "the archive");
  exit(0);
}

void pack_inside(char **paths) {
  inside = with_contents = true;
  begin();
  struct stat status;
  for (char **path = paths + ROOTS; *path != NULL; path++) {
    if (lstat(*path, &status) == 0 && find(&mount_points, &status) == NULL) {
      remember(&mount_points, &status, 0);
    }
  }
  for (size_t i = 0; i < ROOTS; i++) {
    if (paths[i][0] == '/') {
      pack_root(AT_FDCWD, paths[i], ROOT_NAMES[i]);
    }
  }
  finish();
}

void pack_outside(const int root[ROOTS], bool contents) {
  with_contents = contents;
  begin();
  for (size_t i = 0; i < ROOTS; i++) {
    if (root[i] >= 0) {
      pack_root(root[i], ".", ROOT_NAMES[i]);
    }
  }
  finish();
}
