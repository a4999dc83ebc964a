#include "place.h"

#include "caller.h"
#include "common/fd.h"
#include "path.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40 };

static void move_to(struct place *place, int folder) {
  close_fd(&place->folder);
  place->folder = folder;
}

bool has_no_own_name(const struct place *place) {
  return strcmp(place->name, ".") == 0 || strcmp(place->name, "..") == 0 ||
         strlen(place->name) > NAME_MAX;
}

int inspect(struct place *place) {
  int error = errno_of(
      place->file >= 0 ? fstat(place->file, &place->status)
                       : fstatat(place->folder, place->name, &place->status, AT_SYMLINK_NOFOLLOW));
  place->status.st_mode = error == 0 ? place->status.st_mode : 0;
  return error;
}

static int arrive_at_file(struct place *place, int file) {
  place->file = file;
  int error = file < 0 ? -file : inspect(place);
  if (error != 0 || (place->slash && !S_ISDIR(place->status.st_mode))) {
    return error != 0 ? error : ENOTDIR;
  }
  return classify_file(place);
}

static int open_limited(int start, const char *path, uint64_t flags, uint64_t resolve) {
  int fd = open_resolved(start, path, flags, resolve);
  return fd < 0 ? -errno : fd;
}

enum link { TEXT, OPEN_FILE, FOREIGN };

// In /proc, "self" must mean the caller, and a link beneath a process leads to an open file.
static enum link read_link(const struct call *call, const struct place *place, char *text) {
  struct statfs system;
  int process;
  if (fstatfs(place->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
    if (read_path(place->folder, text) == 0 && sscanf(text, "/proc/%d", &process) == 1) {
      snprintf(text, PATH_MAX, "/proc/%d/task/%d", call->thread, process);
      return access(text, F_OK) == 0 ? OPEN_FILE : FOREIGN;
    }
    if (strcmp(place->name, "self") == 0 || strcmp(place->name, "thread-self") == 0) {
      snprintf(text, PATH_MAX, "%d", call->thread);
      return TEXT;
    }
  }
  ssize_t length = readlinkat(place->folder, place->name, text, PATH_MAX - 1);
  snprintf(text + (length > 0 ? length : 0), NAME_MAX + 2, "%s", length > 0 ? "" : place->name);
  return TEXT;
}

// Takes the first component off a path, and returns the rest without its leading slashes. One that
// exceeds NAME_MAX is cut to NAME_MAX + 1 bytes, so that the kernel reports ENAMETOOLONG in its
// usual order. Returns NULL if the file system accepts such a name.
static const char *take_name(struct place *place, const char *text) {
  size_t length = strcspn(text, "/");
  *(char *)mempcpy(place->name, text, length > NAME_MAX ? NAME_MAX + 1 : length) = 0;
  if (length > NAME_MAX && (inspect(place) == 0 || (errno != ENAMETOOLONG && errno != EACCES))) {
    return NULL;
  }
  if (length == 0) {
    strcpy(place->name, ".");
  }
  return text + length + strspn(text + length, "/");
}

// Most paths have no link before their last name, and the kernel walks those in one step.
static int skip_to_last_name(struct place *place, const char **text, uint64_t resolve) {
  size_t end = strlen(*text);
  while (end > 0 && (*text)[end - 1] == '/') {
    end--;
  }
  const char *slash = memrchr(*text, '/', end);
  char way[PATH_MAX] = "/";
  if (slash != NULL && slash > *text) {
    snprintf(way, sizeof way, "%.*s", (int)(slash - *text), *text);
  } else if (**text != '/') {
    return 0;
  }
  int folder = open_limited(place->folder, way, AS_FOLDER, resolve == 0 ? NO_SYMLINKS : resolve);
  if (folder == -ELOOP && resolve == 0) {
    slash = NULL;
    folder = **text == '/' ? open_limited(AT_FDCWD, "/", AS_FOLDER, 0) : place->folder;
  }
  if (folder < 0) {
    return -folder;
  }
  if (folder != place->folder) {
    move_to(place, folder);
  }
  *text = slash == NULL ? *text + strspn(*text, "/") : slash + 1;
  return 0;
}

static int walk(const struct call *call, const char *text, enum lookup lookup, uint64_t resolve,
                struct place *place, int *links) {
  int error = skip_to_last_name(place, &text, resolve);
  while (error == 0) {
    const char *rest = take_name(place, text);
    if (rest == NULL) {
      return ENAMETOOLONG;
    }
    bool last = *rest == 0;
    place->slash |= last && lookup != FOLDER && rest > text && rest[-1] == '/';
    if (last && lookup == NAME_ONLY) {
      return 0;
    }
    if ((error = inspect(place)) != 0) {
      return last && error == ENOENT && lookup != FOLDER ? 0 : error;
    }
    bool enters = !last || lookup == FOLDER;
    if (S_ISLNK(place->status.st_mode) && (enters || lookup == FOLLOW || place->slash)) {
      char target[PATH_MAX + NAME_MAX + 2];
      enum link link = read_link(call, place, target);
      if (++*links > MAX_LINKS || link == FOREIGN) {
        return link == FOREIGN ? PROCEED : ELOOP;
      }
      if (link == TEXT && !enters) {
        return walk(call, target, FOLLOW, 0, place, links);
      }
      if (link == TEXT) {
        error = walk(call, target, FOLDER, 0, place, links);
      } else if (!enters) {
        place->file = open_limited(place->folder, place->name, O_PATH | O_CLOEXEC, 0);
        return place->file < 0 ? -place->file : 0;
      } else {
        move_to(place, open_limited(place->folder, place->name, AS_FOLDER, 0));
        error = place->folder < 0 ? -place->folder : 0;
      }
    } else if (enters) {
      move_to(place, open_limited(place->folder, place->name, AS_FOLDER | O_NOFOLLOW, 0));
      error = place->folder < 0 ? -place->folder : 0;
    }
    if (last) {
      break;
    }
    text = rest;
  }
  return error;
}

void clear_place(struct place *place) {
  place->folder = place->file = -1;
  place->slash = place->unlinked = place->deep = false;
  place->status.st_mode = 0;
  place->name[0] = place->path[0] = 0;
  place->path_class = (struct path_class){.zone = OUTSIDE};
}

int find_open(const struct call *call, int fd, struct place *place) {
  clear_place(place);
  return arrive_at_file(place, open_caller_fd(call, fd, 0));
}

// With RESOLVE_ flags, openat2 resolves everything but a name that is to be created. If that name
// is a dangling symbolic link, the link's text replaces it in the path.
static int walk_within(const struct call *call, const char *given, enum lookup lookup,
                       uint64_t resolve, struct place *place) {
  char text[PATH_MAX], target[PATH_MAX];
  SCOPED int start = place->folder;
  place->folder = -1;
  snprintf(text, sizeof text, "%s", given);
  for (int links = 0; links <= MAX_LINKS; links++) {
    uint64_t flags = O_PATH | O_CLOEXEC | (lookup == FOLLOW ? 0 : O_NOFOLLOW);
    int file = open_limited(start, text, flags, resolve);
    if (file >= 0 && lookup != NAME_ONLY) {
      place->file = file;
      return 0;
    }
    close_fd(&file);
    if (file < 0 && file != -ENOENT && lookup != NAME_ONLY) {
      return -file;
    }
    move_to(place, start < 0 ? -1 : fcntl(start, F_DUPFD_CLOEXEC, 0));
    int error = walk(call, text, NAME_ONLY, resolve, place, &links);
    ssize_t length = error != 0 || lookup != FOLLOW || place->slash
                         ? -1
                         : readlinkat(place->folder, place->name, target, sizeof target);
    if (length <= 0) {
      return error;
    }
    const char *slash = strrchr(text, '/');
    size_t kept = slash == NULL || *target == '/' ? 0 : (size_t)(slash + 1 - text);
    if (kept + (size_t)length >= sizeof text) {
      return ENAMETOOLONG;
    }
    *(char *)mempcpy(text + kept, target, (size_t)length) = 0;
  }
  return ELOOP;
}

int find_named(const struct call *call, int start, const char *text, enum lookup lookup,
               uint64_t resolve, struct place *place) {
  clear_place(place);
  if (*text == 0) {
    return ENOENT;
  }
  if ((*text != '/' || (resolve & IN_ROOT)) &&
      (place->folder = open_caller_fd(call, start, O_DIRECTORY)) < 0) {
    return -place->folder;
  }
  int error = resolve == 0 ? walk(call, text, lookup, 0, place, &(int){0})
                           : walk_within(call, text, lookup, resolve | NO_MAGIC_LINKS, place);
  if (error != 0 || place->file >= 0) {
    return error != 0 ? error : arrive_at_file(place, place->file);
  }
  if (lookup != NAME_ONLY && S_ISDIR(place->status.st_mode)) { // its name may be "." or ".."
    return arrive_at_file(place, open_place(place));
  }
  if (lookup == NAME_ONLY) {
    place->status.st_mode = 0;
  }
  return classify_entry(place);
}

void close_place(struct place *place) {
  close_fd(&place->folder);
  close_fd(&place->file);
  place->folder = place->file = -1;
}

int find_name(struct place *place) {
  const char *slash = strrchr(place->path, '/');
  if (place->file < 0 || slash == NULL || place->unlinked) {
    return place->file < 0 ? 0 : ENOENT;
  }
  char way[sizeof place->path];
  snprintf(way, sizeof way, "%.*s/", (int)(slash - place->path), place->path);
  ino_t inode = place->status.st_ino;
  close_place(place);
  place->folder = open_limited(AT_FDCWD, way, AS_FOLDER, NO_SYMLINKS);
  int error = place->folder < 0                     ? -place->folder
              : take_name(place, slash + 1) == NULL ? ENAMETOOLONG
                                                    : inspect(place);
  return error == 0 && place->status.st_ino != inode ? EACCES : error;
}

struct entry_name entry_name(const struct place *place) {
  struct entry_name name;
  snprintf(name.text, sizeof name.text, "%s%s", place->name, place->slash ? "/" : "");
  return name;
}

int open_place(const struct place *place) {
  int fd = place->file >= 0 ? fcntl(place->file, F_DUPFD_CLOEXEC, 0)
                            : openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  return fd < 0 ? -errno : fd;
}
