#include "gate_place.h"

#include "gate_server.h"
#include "kernel.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40, AS_FOLDER = O_PATH | O_DIRECTORY | O_CLOEXEC };
static const char DELETED[] = " (deleted)";

static int own_descriptors = -1;

// The last caller's files in /proc. They fail once it has ended, whoever has its number by then.
static _Thread_local struct {
  pid_t thread;
  int folder, status;
} caller = {0, -1, -1};

int begin_places(void) { return own_descriptors = open("/proc/self/fd", AS_FOLDER); }

void forget_caller(void) {
  drop_fd(&caller.folder);
  drop_fd(&caller.status);
  caller.folder = caller.status = -1;
  caller.thread = 0;
}

static int open_of_caller(const struct call *call, const char *name, int flags) {
  int fd = caller.thread == call->thread ? openat(caller.folder, name, flags) : -1;
  if (fd < 0) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", call->thread);
    forget_caller();
    caller.folder = open(path, AS_FOLDER);
    if (caller.folder < 0 || !still_waits(call)) {
      return -EINTR;
    }
    caller.thread = call->thread;
    fd = openat(caller.folder, name, flags);
  }
  return fd < 0 ? -errno : fd;
}

int take_umask(const struct call *call) {
  char text[160]; // the field follows the program's name, in which a line break is escaped
  ssize_t length =
      caller.thread == call->thread ? pread(caller.status, text, sizeof text - 1, 0) : -1;
  if (length < 0) {
    int status = open_of_caller(call, "status", O_RDONLY | O_CLOEXEC);
    drop_fd(&caller.status);
    caller.status = status;
    length = pread(status, text, sizeof text - 1, 0);
  }
  text[length > 0 ? length : 0] = 0;
  const char *field = strstr(text, "\nUmask:");
  if (field == NULL) {
    return EINTR;
  }
  umask((mode_t)strtol(field + strlen("\nUmask:"), NULL, 8));
  return 0;
}

static int open_callers(const struct call *call, int fd) {
  char name[24];
  snprintf(name, sizeof name, "fd/%d", fd);
  int file = open_of_caller(call, fd == AT_FDCWD ? "cwd" : name, O_PATH | O_CLOEXEC);
  return file == -ENOENT ? -EBADF : file;
}

static int read_path(int fd, char *path) {
  char name[16];
  snprintf(name, sizeof name, "%d", fd);
  ssize_t length = readlinkat(own_descriptors, name, path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = 0;
  leave_served_view(path);
  return outcome_of(length);
}

// A folder too deep to have a path counts as the deepest one above it that has. No program on the
// host can name its files either.
static int path_of_folder(int folder, char *path) {
  int error = read_path(folder, path);
  SCOPED int above = -1;
  while (error == ENAMETOOLONG) {
    int next = openat(above < 0 ? folder : above, "..", AS_FOLDER);
    error = next < 0 ? errno : read_path(next, path);
    drop_fd(&above);
    above = next;
  }
  return error;
}

static int path_of_entry(const struct place *place, char *path) {
  int error = path_of_folder(place->folder, path);
  if (strcmp(place->name, ".") != 0 && strcmp(place->name, "..") != 0) {
    strcat(strcat(path, strcmp(path, "/") == 0 ? "" : "/"), place->name);
  }
  return error;
}

static void move_to(struct place *place, int folder) {
  drop_fd(&place->folder);
  place->folder = folder;
}

int inspect(struct place *place) {
  int error = outcome_of(
      place->file >= 0 ? fstat(place->file, &place->status)
                       : fstatat(place->folder, place->name, &place->status, AT_SYMLINK_NOFOLLOW));
  place->status.st_mode = error == 0 ? place->status.st_mode : 0;
  return error;
}

static int classify(struct place *place) {
  place->standing = look_up(place->path);
  return place->standing.error;
}

static int arrive_at_file(struct place *place, int file) {
  place->file = file;
  int error = file < 0 ? -file : inspect(place);
  if (error != 0 || (place->slash && !S_ISDIR(place->status.st_mode))) {
    return error != 0 ? error : ENOTDIR;
  }
  error = S_ISDIR(place->status.st_mode) ? path_of_folder(file, place->path)
                                         : read_path(file, place->path);
  size_t length = strlen(place->path), mark = strlen(DELETED);
  struct stat named;
  if (length > mark && strcmp(place->path + length - mark, DELETED) == 0 &&
      (lstat(place->path, &named) < 0 || named.st_ino != place->status.st_ino)) {
    place->path[length - mark] = 0;
    place->unlinked = true;
  }
  return error != 0 ? error : classify(place);
}

static int open_limited(int start, const char *path, uint64_t flags, uint64_t resolve) {
  uint64_t how[3] = {flags, 0, resolve};
  int fd = (int)syscall(NR_OPENAT2, start, path, how, sizeof how);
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

// Takes the first name off a path. Returns the rest without its leading slashes, or NULL if the
// name is too long.
static const char *take_name(struct place *place, const char *text) {
  size_t length = strcspn(text, "/");
  if (length > NAME_MAX) {
    return NULL;
  }
  snprintf(place->name, sizeof place->name, "%.*s", (int)length, text);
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
  int folder = open_limited(place->folder, way, AS_FOLDER, resolve == 0 ? NO_LINKS : resolve);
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
      if (++*links > MAX_LINKS || resolve != 0 || link == FOREIGN) {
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

static void clear(struct place *place) {
  place->folder = place->file = -1;
  place->slash = place->unlinked = false;
  place->status.st_mode = 0;
  place->name[0] = place->path[0] = 0;
  place->standing = (struct standing){OUTSIDE, false, 0, 0};
}

int find_open(const struct call *call, int fd, struct place *place) {
  clear(place);
  return arrive_at_file(place, open_callers(call, fd));
}

int find_named(const struct call *call, int start, const char *text, enum lookup lookup,
               uint64_t resolve, struct place *place) {
  clear(place);
  if (*text == 0) {
    return ENOENT;
  }
  if ((*text != '/' || resolve != 0) && (place->folder = open_callers(call, start)) < 0) {
    return -place->folder;
  }
  if (resolve != 0 && lookup != NAME_ONLY) { // openat2's limits, which the kernel knows best
    resolve |= NO_MAGIC_LINKS;
    int flags = O_PATH | O_CLOEXEC | (lookup == FOLLOW ? 0 : O_NOFOLLOW);
    int file = open_limited(place->folder, text, (uint64_t)flags, resolve);
    if (file != -ENOENT) {
      return arrive_at_file(place, file);
    }
  }
  int error = walk(call, text, lookup, resolve, place, &(int){0});
  if (error != 0 || place->file >= 0) {
    return error != 0 ? error : arrive_at_file(place, place->file);
  }
  if (lookup != NAME_ONLY && S_ISDIR(place->status.st_mode)) { // its name may be "." or ".."
    return arrive_at_file(place, open_place(place));
  }
  if (lookup == NAME_ONLY) {
    place->status.st_mode = 0;
  }
  error = path_of_entry(place, place->path);
  return error != 0 ? error : classify(place);
}

void leave_place(struct place *place) {
  drop_fd(&place->folder);
  drop_fd(&place->file);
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
  leave_place(place);
  place->folder = open_limited(AT_FDCWD, way, AS_FOLDER, NO_LINKS);
  int error = place->folder < 0                     ? -place->folder
              : take_name(place, slash + 1) == NULL ? ENAMETOOLONG
                                                    : inspect(place);
  return error == 0 && place->status.st_ino != inode ? EACCES : error;
}

bool is_in_place(const struct place *place) {
  char path[sizeof place->path];
  return path_of_entry(place, path) == 0 && strcmp(path, place->path) == 0 &&
         look_up(path).git_folder == place->standing.git_folder;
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
