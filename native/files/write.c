// Writes a file whole or not at all. Standard input has pieces, each after its length in four
// big-endian bytes, and a length of 0 confirms the end. They go to a draft, which only then takes
// the file's place.

#include "files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
// From sys/xattr.h, which the headers of scripts/check-macos lack.
ssize_t listxattr(const char *path, char *names, size_t size, int options);
ssize_t flistxattr(int fd, char *names, size_t size, int options);
#else
#include <sys/xattr.h>
#endif

enum { MAX_LINKS = 40 };

static char piece[1 << 16];
static int draft = -1;
static char draft_path[PATH_MAX];
static bool draft_has_path;

static void remove_draft(void) {
  if (draft_has_path) {
    unlink(draft_path);
  }
}

// The caller frees it.
static char *folder_of(const char *path) {
  char *folder = strndup(path, (size_t)(strrchr(path + 1, '/') ? strrchr(path, '/') - path : 1));
  require(folder != NULL, path);
  return folder;
}

// Unlike realpath, also follows a link whose target does not exist yet, as O_CREAT does.
static void follow_links(char path[PATH_MAX]) {
  char link[PATH_MAX];
  ssize_t length;
  for (int count = 0; (length = readlink(path, link, sizeof link)) > 0; count++) {
    char *name = link[0] == '/' ? path : strrchr(path, '/') + 1;
    errno = count == MAX_LINKS ? ELOOP : ENAMETOOLONG;
    require(count < MAX_LINKS && name - path + length < PATH_MAX, path);
    memcpy(name, link, (size_t)length);
    name[length] = 0;
  }
}

// Returns false if there is no file. Opening it for writing would make overlayfs copy it up.
static bool find_writable(const char *path, struct stat *status) {
  if (stat(path, status) < 0) {
    require(errno == ENOENT, path);
    return false;
  }
  errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
  require(S_ISREG(status->st_mode) && access(path, W_OK) == 0, path);
  return true;
}

// With O_TMPFILE, not even SIGKILL leaves it behind. gVisor, NFS and macOS lack that.
static void open_draft(const char *path, mode_t mode) {
  unsigned long long random;
  char *folder = folder_of(path);
  require(getentropy(&random, sizeof random) == 0, path);
  errno = ENAMETOOLONG;
  require(snprintf(draft_path, PATH_MAX, "%s/" DRAFT_PREFIX "%llx", folder, random) < PATH_MAX,
          path);
#ifdef O_TMPFILE
  draft = open(folder, O_RDWR | O_TMPFILE, mode);
#endif
  if (draft < 0) {
    draft = open(draft_path, O_RDWR | O_CREAT | O_EXCL, mode);
    draft_has_path = draft >= 0;
  }
  free(folder);
}

static void write_at(int file, size_t size, off_t offset, bool *ok) {
  ssize_t count = 0;
  for (size_t done = 0; *ok && done < size; done += (size_t)count) {
    *ok = (count = pwrite(file, piece + done, size - done, offset + (off_t)done)) > 0;
  }
}

static void read_input(void *into, size_t size, const char *path) {
  bool whole = fread(into, 1, size, stdin) == size;
  errno = ECANCELED;
  require(whole, path);
}

// Returns the content's size.
static off_t receive(const char *path) {
  for (off_t size = 0;;) {
    uint32_t length;
    read_input(&length, sizeof length, path);
    if (length == 0) {
      return size;
    }
    for (size_t left = ntohl(length), count; left > 0; left -= count, size += (off_t)count) {
      bool ok = true;
      count = left < sizeof piece ? left : sizeof piece;
      read_input(piece, count, path);
      write_at(draft, count, size, &ok);
      require(ok, path);
    }
  }
}

static bool link_draft(const char *to) {
  char descriptor[32];
  snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", draft);
  const char *from = draft_has_path ? draft_path : descriptor;
  return linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0;
}

// Whether a rename would keep the file's other names, its owner, and its ACL and other attributes.
static bool rename_keeps_all(const char *path, const struct stat *old) {
  struct stat made;
#ifdef __APPLE__
  bool same_attributes = listxattr(path, NULL, 0, 0) == flistxattr(draft, NULL, 0, 0);
#else
  bool same_attributes = listxattr(path, NULL, 0) == flistxattr(draft, NULL, 0);
#endif
  return same_attributes && old->st_nlink <= 1 && fstat(draft, &made) == 0 &&
         made.st_uid == old->st_uid && made.st_gid == old->st_gid;
}

static bool rename_draft(const char *path, mode_t mode) {
  draft_has_path = draft_has_path || link_draft(draft_path);
  return draft_has_path && chmod(draft_path, mode) == 0 && rename(draft_path, path) == 0;
}

static bool copy_range(int file, off_t start, off_t end) {
  bool ok = true;
  for (ssize_t count; ok && start < end; start += count) {
    size_t wanted = end - start < (off_t)sizeof piece ? (size_t)(end - start) : sizeof piece;
    ok = (count = pread(draft, piece, wanted, start)) > 0;
    write_at(file, (size_t)count, start, &ok);
  }
  return ok;
}

// The part beyond the old end goes first, so that ENOSPC comes before any old byte has changed.
static void copy_draft(const char *path, off_t size) {
  struct stat old;
  int file = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666);
  require(file >= 0, path);
  flock(file, LOCK_EX); // against a second upload
  require(fstat(file, &old) == 0, path);
  if (!copy_range(file, old.st_size, size)) {
    int error = errno;
    (void)!ftruncate(file, old.st_size);
    errno = error;
    require(false, path);
  }
  require(copy_range(file, 0, old.st_size < size ? old.st_size : size) &&
              ftruncate(file, size) == 0 && close(file) == 0,
          path);
}

void write_file(const char *given) {
  char path[PATH_MAX];
  struct stat old;
  errno = ENAMETOOLONG;
  require(snprintf(path, sizeof path, "%s", given) < PATH_MAX, given);
  follow_links(path);
  bool exists = find_writable(path, &old);
  atexit(remove_draft);
  open_draft(path, exists ? old.st_mode & 0666 : 0666);
  if (draft < 0) { // a file may be writable though its folder is not
    require(exists && (errno == EACCES || errno == EROFS || errno == EPERM), path);
    FILE *elsewhere = tmpfile();
    require(elsewhere != NULL, path);
    draft = fileno(elsewhere);
    copy_draft(path, receive(path));
    return;
  }
  off_t size = receive(path);
  if (link_draft(path) || (find_writable(path, &old) && rename_keeps_all(path, &old) &&
                           rename_draft(path, old.st_mode & 0777))) {
    // Setting only the modification time gives watchers the IN_MODIFY that they expect.
    utimensat(AT_FDCWD, path, (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_NOW}}, 0);
  } else {
    copy_draft(path, size);
  }
}
