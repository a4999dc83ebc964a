#include "path.h"

#include "common/fd.h"
#include "file_server.h"

#include <stdio.h>
#include <string.h>

// Leaves room for the supervisor to name a temporary file or a HEAD beside the path.
enum { MAX_JUDGED_PATH = PATH_MAX - 64 };
static const char DELETED[] = " (deleted)";

static int own_descriptors = -1;

int open_fd_folder(void) { return own_descriptors = open("/proc/self/fd", AS_FOLDER); }

int read_path(int fd, char *path) {
  char name[16];
  snprintf(name, sizeof name, "%d", fd);
  ssize_t length = readlinkat(own_descriptors, name, path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = 0;
  strip_served_prefix(path);
  return errno_of(length);
}

// Whether a folder has a HEAD, or may have a name that concerns the supervisor.
static bool may_matter(int folder, int parent) {
  struct stat own, other;
  SCOPED_DIR *names = open_listing(parent, ".");
  bool matters = names == NULL || fstat(folder, &own) < 0 ||
                 fstatat(folder, "HEAD", &other, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
  for (struct dirent *entry; !matters && (entry = readdir(names)) != NULL;) {
    matters = is_judged_name(entry->d_name) &&
              (fstatat(parent, entry->d_name, &other, AT_SYMLINK_NOFOLLOW) < 0 ||
               other.st_ino == own.st_ino);
  }
  return matters;
}

// A folder whose path exceeds PATH_MAX gets the path of its deepest ancestor that fits. The omitted
// names are still checked, because renaming an ancestor can make the path short enough again.
static int path_of_folder(int folder, struct place *place, bool *matters) {
  int error = read_path(folder, place->path);
  place->deep = error == ENAMETOOLONG;
  SCOPED int above = -1;
  while (error == ENAMETOOLONG) {
    int below = above < 0 ? folder : above, next = openat(below, "..", AS_FOLDER);
    error = next < 0 ? errno : read_path(next, place->path);
    *matters = *matters || may_matter(below, next);
    close_fd(&above);
    above = next;
  }
  return error;
}

static int classify(struct place *place, bool matters) {
  place->path_class = look_up(place->path);
  place->deep |= strlen(place->path) > MAX_JUDGED_PATH;
  // Another run shares the private home, and can rename the folder that holds a mount point.
  if (place->path_class.zone == PLAIN &&
      is_in_a_gated_mount(place->file >= 0 ? place->file : place->folder)) {
    return EACCES;
  }
  bool gated = place->path_class.zone == GATED;
  return place->deep && gated && (matters || place->path_class.judged) ? ENAMETOOLONG
                                                                       : place->path_class.error;
}

int classify_entry(struct place *place) {
  bool matters = false;
  int error = path_of_folder(place->folder, place, &matters);
  if (strcmp(place->name, ".") != 0 && strcmp(place->name, "..") != 0) {
    strcat(strcat(place->path, strcmp(place->path, "/") == 0 ? "" : "/"), place->name);
  }
  return error != 0 ? error : classify(place, matters);
}

int classify_file(struct place *place) {
  bool matters = false;
  int error = S_ISDIR(place->status.st_mode) ? path_of_folder(place->file, place, &matters)
                                             : read_path(place->file, place->path);
  size_t length = strlen(place->path), mark = strlen(DELETED);
  struct stat named;
  if (length > mark && strcmp(place->path + length - mark, DELETED) == 0 &&
      (lstat(place->path, &named) < 0 || named.st_ino != place->status.st_ino)) {
    place->path[length - mark] = 0;
    place->unlinked = true;
  }
  return error != 0 ? error : classify(place, matters);
}

bool is_in_place(const struct place *place) {
  struct place now = *place;
  return classify_entry(&now) == 0 && strcmp(now.path, place->path) == 0 &&
         now.deep == place->deep && now.path_class.git_folder == place->path_class.git_folder;
}
