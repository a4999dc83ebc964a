#include "unpack.h"

#include "archive.h"
#include "descent.h"
#include "xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TO_ENTER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

// An inode's first name may be too deep for a path. So each inode with several names gets one more,
// its number, in a folder that is removed at the end.
static struct {
  int root, folder;
  char name[64];
  uint64_t first, last;
} staging = {.root = -1, .folder = -1};

struct link_name {
  char text[24];
};

static struct link_name link_name(uint64_t link) {
  struct link_name name;
  snprintf(name.text, sizeof name.text, "%" PRIu64, link);
  return name;
}

static void stage(int parent, const struct archive_entry *entry) {
  if (staging.folder < 0) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(staging.name, sizeof staging.name, "berm-links-%lld-%ld", (long long)now.tv_sec,
             now.tv_nsec);
    must(mkdirat(staging.root, staging.name, 0700) == 0 &&
             (staging.folder = openat(staging.root, staging.name, TO_ENTER)) >= 0,
         staging.name);
    staging.first = entry->link;
  }
  staging.last = entry->link;
  must(linkat(parent, entry->name, staging.folder, link_name(entry->link).text, 0) == 0,
       entry->name);
}

static void remove_staging(void) {
  if (staging.folder >= 0) {
    for (uint64_t link = staging.first; link <= staging.last; link++) {
      unlinkat(staging.folder, link_name(link).text, 0);
    }
    close(staging.folder);
    staging.folder = -1;
    must(unlinkat(staging.root, staging.name, AT_REMOVEDIR) == 0, staging.name);
  }
}

struct times {
  struct timespec both[2];
};

static struct times times_of(const struct archive_entry *entry) {
  struct timespec time = {.tv_sec = entry->seconds, .tv_nsec = entry->nanoseconds};
  return (struct times){{time, time}};
}

// A container's tmpfs may belong to root, and then keeps its own mode and time.
static void set_attributes(int fd, const struct archive_entry *entry) {
  write_xattrs(fd, entry);
  struct times times = times_of(entry);
  must((fchmod(fd, (mode_t)(entry->mode & 07777)) == 0 && futimens(fd, times.both) == 0) ||
           (entry->depth == 0 && errno == EPERM),
       entry->name);
}

static void leave_to(size_t depth) {
  while (descent_depth() > depth) {
    struct archive_entry *entry = descent_state();
    if (descent_depth() == 1) {
      remove_staging();
    }
    int folder = ascend();
    must(folder >= 0, entry->name);
    set_attributes(folder, entry);
    close(folder);
    free(entry->xattrs);
    free(entry);
  }
}

static int enter(int parent, const char *path, struct archive_entry *entry) {
  struct archive_entry *kept = malloc(sizeof *kept);
  int folder = openat(parent, path, TO_ENTER);
  must(kept != NULL && folder >= 0, entry->name);
  *kept = *entry;
  entry->xattrs = NULL;
  descend(folder, kept);
  return folder;
}

static void enter_root(char **paths, struct archive_entry *entry) {
  size_t root = 0;
  while (root < ROOTS && strcmp(entry->name, ROOT_NAMES[root]) != 0) {
    root++;
  }
  errno = ENOENT;
  must(root < ROOTS && paths[root][0] == '/', entry->name);
  staging.root = enter(AT_FDCWD, paths[root], entry);
}

static void make_folder(int parent, struct archive_entry *entry) {
  if (mkdirat(parent, entry->name, 0700) < 0) { // a layer's folder may be read-only
    must(errno == EEXIST && fchmodat(parent, entry->name, 0700, 0) == 0, entry->name);
  }
  enter(parent, entry->name, entry);
}

static void make_file(int parent, const struct archive_entry *entry) {
  static char data[MAX_EXTENT];
  int file = openat(parent, entry->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  must(file >= 0, entry->name);
  uint64_t end = 0;
  for (;;) {
    uint64_t at = get_number(8), size = get_number(4);
    if (size == 0) {
      break;
    }
    errno = EPROTO;
    must(size <= sizeof data, entry->name);
    get_bytes(data, size);
    for (ssize_t done = 0, count; (size_t)done < size; done += count) {
      count = pwrite(file, data + done, size - (size_t)done, (off_t)at + done);
      must(count > 0, entry->name);
    }
    end = at + size;
  }
  must(end == entry->size || ftruncate(file, (off_t)entry->size) == 0, entry->name);
  set_attributes(file, entry);
  close(file);
}

// Returns false for a socket that this system cannot make. Nobody listens on it, so none needs it.
static bool make_special(int parent, const struct archive_entry *entry) {
  mode_t mode = (mode_t)entry->mode;
  int result = S_ISLNK(mode)    ? symlinkat(entry->target, parent, entry->name)
               : S_ISFIFO(mode) ? mkfifoat(parent, entry->name, mode & 07777)
                                : mknodat(parent, entry->name, mode, 0);
  if (result < 0 && S_ISSOCK(mode)) {
    return false;
  }
  struct times times = times_of(entry);
  must(result == 0 && utimensat(parent, entry->name, times.both, AT_SYMLINK_NOFOLLOW) == 0,
       entry->name);
  return true;
}

static void make_entry(int parent, struct archive_entry *entry) {
  if (entry->flags & LATER_NAME) {
    must(linkat(staging.folder, link_name(entry->link).text, parent, entry->name, 0) == 0 ||
             S_ISSOCK(entry->mode),
         entry->name);
    return;
  }
  if (S_ISDIR(entry->mode)) {
    make_folder(parent, entry);
  } else if (S_ISREG(entry->mode)) {
    make_file(parent, entry);
  } else if (!make_special(parent, entry)) {
    return;
  }
  if (entry->link != 0) {
    stage(parent, entry);
  }
}

void unpack(char **paths) {
  static char buffer[MAX_EXTENT];
  setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
  umask(0);
  for (struct archive_entry entry; get_entry(&entry); free(entry.xattrs)) {
    errno = EPROTO;
    must(entry.depth >= 0 && (size_t)entry.depth <= descent_depth(), entry.name);
    leave_to((size_t)entry.depth);
    if (entry.depth == 0) {
      enter_root(paths, &entry);
    } else {
      make_entry(descent_folder(), &entry);
    }
  }
  leave_to(0);
}
