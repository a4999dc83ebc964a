#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum kind {
  FREE_ROOT = FREE,
  PLAIN_ROOT = PLAIN,
  GATED_ROOT = GATED,
  DEVICE,
  READ_ONLY,
  JOURNAL,
  PATH,
  NAME,
  LEAF,
  GIT,
  EXEMPT
};
enum { KINDS = EXEMPT + 1 };
static const char *const KIND_NAME[KINDS] = {"",       "free",      "plain",   "gated",
                                             "device", "read-only", "journal", "path",
                                             "name",   "leaf",      "git",     "exempt"};

struct row {
  char *text;
  size_t length;
  bool pattern;
};

static struct rows {
  struct row *row;
  size_t count;
} table[KINDS];
static uint64_t *gated_mount; // every one that has ever been, since a root can be renamed
static size_t gated_mounts;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static uint64_t mount_of(int folder, const char *path, uint64_t attribute) {
  struct statx status;
  return statx(folder, path, AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 &&
                 (status.stx_attributes & attribute) == attribute
             ? status.stx_mnt_id + 1
             : 0;
}

static bool add_mount_id(uint64_t mount) {
  pthread_rwlock_wrlock(&rwlock);
  uint64_t *more = realloc(gated_mount, (gated_mounts + 1) * sizeof *more);
  if (more != NULL) {
    gated_mount = more;
    gated_mount[gated_mounts++] = mount;
  }
  pthread_rwlock_unlock(&rwlock);
  return more != NULL;
}

bool add_gated_mount(int fd) { return add_mount_id(mount_of(fd, "", 0)); }

bool is_in_a_gated_mount(int fd) {
  uint64_t mount = mount_of(fd, "", 0);
  bool found = mount == 0;
  pthread_rwlock_rdlock(&rwlock);
  for (size_t i = 0; i < gated_mounts; i++) {
    found |= gated_mount[i] == mount;
  }
  pthread_rwlock_unlock(&rwlock);
  return found;
}

bool is_in_an_own_mount(int fd) {
  enum { REMEMBERED = 64 };
  static _Atomic uint64_t known[REMEMBERED];
  uint64_t mount = mount_of(fd, "", 0);
  bool found = mount != 0 && known[mount % REMEMBERED] == mount;
  FILE *mounts = found || mount == 0 ? NULL : fopen("/proc/self/mountinfo", "re");
  if (mounts != NULL) {
    for (unsigned long long id; !found && fscanf(mounts, "%llu%*[^\n]", &id) == 1;) {
      found = id + 1 == mount;
    }
    fclose(mounts);
    found = found || mount == mount_of(AT_FDCWD, "/", 0); // which a chroot leaves out of the list
    known[mount % REMEMBERED] = found ? mount : 0;
  }
  return found;
}

static void forget(struct rows *all) {
  for (size_t kind = 0; kind < KINDS; kind++) {
    for (size_t i = 0; i < all[kind].count; i++) {
      free(all[kind].row[i].text);
    }
    free(all[kind].row);
  }
}

static bool add(struct rows *all, const char *name, const char *text, size_t most) {
  size_t kind = FREE_ROOT;
  while (kind < KINDS && strcmp(KIND_NAME[kind], name) != 0) {
    kind++;
  }
  if (kind == KINDS || *text == 0 ||
      (all[kind].row == NULL && (all[kind].row = calloc(most, sizeof(struct row))) == NULL)) {
    return false;
  }
  struct row *row = &all[kind].row[all[kind].count++];
  *row = (struct row){strdup(text), strlen(text), strpbrk(text, "*?[") != NULL};
  return row->text != NULL;
}

bool replace_table(char **word, size_t words) {
  struct rows next[KINDS] = {0};
  bool ok = words % 2 == 0;
  for (size_t i = 0; ok && i < words; i += 2) {
    ok = add(next, word[i], word[i + 1], words / 2);
  }
  static bool has_table;
  for (size_t i = 0; ok && !has_table && i < next[GATED_ROOT].count; i++) {
    ok = add_mount_id(mount_of(AT_FDCWD, next[GATED_ROOT].row[i].text, STATX_ATTR_MOUNT_ROOT));
  }
  has_table = true;
  if (!ok) {
    forget(next);
    return false;
  }
  pthread_rwlock_wrlock(&rwlock);
  forget(table);
  memcpy(table, next, sizeof table);
  pthread_rwlock_unlock(&rwlock);
  return true;
}

const char *free_root(size_t index) {
  size_t roots = table[FREE_ROOT].count;
  return index < roots                         ? table[FREE_ROOT].row[index].text
         : index - roots < table[DEVICE].count ? table[DEVICE].row[index - roots].text
                                               : NULL;
}

static bool ends_name(char c) { return c == 0 || c == '/'; }

static bool is_on_a_path(const char *path, size_t length) {
  for (size_t i = 0; i < table[PATH].count; i++) {
    const struct row *row = &table[PATH].row[i];
    size_t common = row->length < length ? row->length : length;
    if (ends_name(path[common]) && ends_name(row->text[common]) &&
        strncasecmp(path, row->text, common) == 0) {
      return true;
    }
  }
  return false;
}

static bool has_name(enum kind kind, const char *name, size_t length) {
  for (size_t i = 0; i < table[kind].count; i++) {
    const struct row *row = &table[kind].row[i];
    if ((row->length == length && strcasecmp(row->text, name) == 0) ||
        (row->pattern && fnmatch(row->text, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0)) {
      return true;
    }
  }
  return false;
}

bool is_judged_name(const char *name) {
  pthread_rwlock_rdlock(&rwlock);
  bool judged = has_name(NAME, name, strlen(name));
  pthread_rwlock_unlock(&rwlock);
  return judged;
}

static const char *past_exemption(const char *names) {
  for (size_t i = 0; i < table[EXEMPT].count; i++) {
    const struct row *row = &table[EXEMPT].row[i];
    if (strncmp(names, row->text, row->length) == 0 && names[row->length] == '/') {
      return names + row->length + 1;
    }
  }
  return names;
}

static void look_for_head(const char *path, size_t length, struct path_class *found) {
  char head[PATH_MAX + sizeof "/HEAD"]; // too long for the kernel, if it is cut short
  struct stat status;
  snprintf(head, sizeof head, "%.*s/HEAD", (int)length, path);
  if (lstat(head, &status) < 0) {
    found->error = errno == ENOENT || errno == ENOTDIR ? found->error : errno;
  } else if (!S_ISDIR(status.st_mode) && !S_ISSOCK(status.st_mode)) {
    found->judged = true;
    found->git_folder = length;
  }
}

static void look_at_names(const char *path, size_t start, struct path_class *found) {
  for (const char *at = path + start; *at != 0;) {
    char name[NAME_MAX + 1];
    at = past_exemption(at + 1);
    size_t length = strcspn(at, "/");
    snprintf(name, sizeof name, "%.*s", (int)length, at);
    found->judged = found->judged || has_name(NAME, name, length) ||
                    (at[length] == 0 && has_name(LEAF, name, length));
    if (has_name(GIT, name, length)) {
      look_for_head(path, (size_t)(at - 1 - path), found);
    }
    at += length;
  }
}

static bool is_within(const char *path, const char *folder, size_t length) {
  return length == 1 ? *path == '/' : strncmp(path, folder, length) == 0 && ends_name(path[length]);
}

bool has_a_gated_root(void) {
  pthread_rwlock_rdlock(&rwlock);
  bool found = table[GATED].count > 0;
  pthread_rwlock_unlock(&rwlock);
  return found;
}

bool is_above_a_grant(const char *path) {
  bool found = false;
  pthread_rwlock_rdlock(&rwlock);
  for (size_t i = 0; !found && i < table[GATED].count; i++) {
    found = is_within(table[GATED].row[i].text, path, strlen(path));
  }
  for (size_t i = 0; !found && i < table[READ_ONLY].count; i++) {
    found = is_within(table[READ_ONLY].row[i].text, path, strlen(path));
  }
  pthread_rwlock_unlock(&rwlock);
  return found;
}

struct path_class look_up(const char *path) {
  struct path_class found = {.zone = OUTSIDE};
  size_t longest = 0;
  pthread_rwlock_rdlock(&rwlock);
  for (enum zone zone = FREE; zone <= GATED; zone++) {
    for (size_t i = 0; i < table[zone].count; i++) {
      const struct row *root = &table[zone].row[i];
      if (root->length >= longest && is_within(path, root->text, root->length)) {
        longest = root->length;
        found.zone = zone;
      }
    }
  }
  for (size_t i = 0; i < table[READ_ONLY].count; i++) {
    const struct row *row = &table[READ_ONLY].row[i];
    if (row->length >= longest && is_within(path, row->text, row->length)) {
      found = (struct path_class){.zone = OUTSIDE, .read_only = true};
    }
  }
  for (size_t i = 0; i < table[JOURNAL].count; i++) {
    const struct row *row = &table[JOURNAL].row[i];
    found.error = is_within(path, row->text, row->length) ? EACCES : found.error;
  }
  if (found.zone == GATED) {
    found.judged = is_on_a_path(path, strlen(path));
    look_at_names(path, longest, &found);
  }
  pthread_rwlock_unlock(&rwlock);
  return found;
}
