// Prints an empty word once it watches, and then KIND NAME for each change.

#include "files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUIETLY, AS_NEW };

static int changes;
static char **folders; // by the number of their watch
static size_t room, top_length;
static bool deep;

static void report(const char *kind, const char *path) {
  printf("%s%c%s%c", kind, 0, path + top_length + 1, 0);
}

static void visit(const char *path, int how);

// A folder that has moved keeps its number, and gets its new name here.
static bool add(const char *folder, int how) {
  int added = inotify_add_watch(changes, folder,
                                IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB |
                                    IN_ONLYDIR | IN_EXCL_UNLINK);
  if (added < 0) {
    return false;
  }
  for (size_t number = (size_t)added; room <= number; folders[room++] = NULL) {
    require((folders = realloc(folders, (room + 1) * sizeof *folders)) != NULL, folder);
  }
  free(folders[added]);
  require((folders[added] = strdup(folder)) != NULL, folder);
  if (deep) {
    each_entry(folder, visit, how);
  }
  return true;
}

// What was put in a new folder before its watch began would otherwise go unreported.
static void visit(const char *path, int how) {
  struct stat status;
  if (how == AS_NEW) {
    report("CREATE", path);
  }
  if (deep && lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
    require(add(path, how) || errno != ENOSPC, path);
  }
}

// If the folder has only moved within the tree, the next event names it again.
static void forget_names(const char *top) {
  size_t length = strlen(top);
  for (size_t i = 0; i < room; i++) {
    if (folders[i] != NULL && strncmp(folders[i], top, length) == 0 &&
        strchr("/", folders[i][length]) != NULL) {
      free(folders[i]);
      folders[i] = NULL;
    }
  }
}

static void take(const struct inotify_event *event) {
  errno = EOVERFLOW;
  require(!(event->mask & IN_Q_OVERFLOW), "changes were lost");
  if (event->len == 0) {
    return;
  }
  // An upload that replaces a file shows only as a WRITE.
  static uint32_t draft_cookie;
  if (strncmp(event->name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0) {
    draft_cookie = event->mask & IN_MOVED_FROM ? event->cookie : draft_cookie;
    return;
  }
  if ((event->mask & IN_MOVED_TO) && event->cookie == draft_cookie) {
    return;
  }
  if (folders[event->wd] == NULL) {
    inotify_rm_watch(changes, event->wd);
    return;
  }
  char *path = join(folders[event->wd], event->name);
  if ((event->mask & IN_MOVED_FROM) && (event->mask & IN_ISDIR)) {
    forget_names(path);
  }
  if (event->mask & (IN_CREATE | IN_MOVED_TO)) {
    visit(path, AS_NEW);
  } else {
    report(event->mask & IN_MODIFY   ? "WRITE"
           : event->mask & IN_DELETE ? "REMOVE"
           : event->mask & IN_ATTRIB ? "CHMOD"
                                     : "RENAME",
           path);
  }
  free(path);
}

void watch(const char *folder, bool recursive) {
  static _Alignas(struct inotify_event) char events[1 << 16];
  deep = recursive;
  top_length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
  require((changes = inotify_init()) >= 0 && add(folder, QUIETLY), folder);
  putchar(0);
  for (;;) {
    ssize_t size = fflush(stdout) == 0 ? read(changes, events, sizeof events) : -1;
    require(size > 0, folder);
    for (char *next = events; next < events + size;) {
      const struct inotify_event *event = (const struct inotify_event *)next;
      take(event);
      next += sizeof *event + event->len;
    }
  }
}

#else
void watch(const char *folder, bool recursive) {
  (void)recursive;
  fprintf(stderr, "%s: only a Linux host can watch a folder", folder);
  exit(EINVAL);
}
#endif
