#include "nodes.h"

#include "common/fnv.h"

#include <limits.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PATH = 4 * PATH_MAX };
#define MOVING UINT64_MAX

struct node {
  struct node *parent;
  char *name;
  bool listed;         // in `names`. If not, a bind mount of it still follows its last name
  int unlinked;        // the file, if it has lost its name through this mount, or -1
  uint64_t references; // the kernel's, its children's and its handles'
  uint64_t moved;      // the count of moves after its last one, or MOVING
  mode_t type;
  uint64_t version;
  struct handle *handles; // the newest first
  struct node_traits traits;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t move_ended = PTHREAD_COND_INITIALIZER;
static struct node root = {.unlinked = -1, .type = S_IFDIR};
static int root_folder = -1;
static void *names;
static uint64_t moves;

bool open_root(void) { return (root_folder = open("/", AS_FOLDER)) >= 0; }

struct node *node_of(uint64_t id) {
  return id == FUSE_ROOT_ID ? &root : (void *)(uintptr_t)id;
}

struct handle *handle_of(uint64_t id) {
  return (void *)(uintptr_t)id;
}

struct node_traits *traits(struct node *node) {
  return &node->traits;
}

uint64_t version_of(const struct stat *status) {
  uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                      (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
  return fnv(FNV_START, parts, sizeof parts);
}

static int compare_names(const void *first, const void *second) {
  const struct node *a = first, *b = second;
  return a->parent == b->parent                        ? strcmp(a->name, b->name)
         : (uintptr_t)a->parent < (uintptr_t)b->parent ? -1
                                                       : 1;
}

static struct node *find(struct node *parent, const char *name) {
  struct node key = {.parent = parent, .name = (char *)name};
  struct node **found = tfind(&key, &names, compare_names);
  return found == NULL ? NULL : *found;
}

static void unlist(struct node *node) {
  if (node != NULL && node->listed) {
    tdelete(node, &names, compare_names);
    node->listed = false;
  }
}

static void drop(struct node *node, uint64_t references) {
  while (node != NULL && node != &root && (node->references -= references) == 0) {
    struct node *parent = node->parent;
    unlist(node);
    discard_fd(&node->unlinked);
    free(node->name);
    free(node);
    node = parent;
    references = 1;
  }
}

static bool is_within(const struct node *node, const struct node *folder) {
  while (node != NULL && node != folder) {
    node = node->parent;
  }
  return node != NULL;
}

static bool list(struct node *node, struct node *parent, const char *name) {
  unlist(node);
  char *copy = is_within(parent, node) ? NULL : strdup(name);
  if (copy == NULL) {
    return false;
  }
  unlist(find(parent, name));
  parent->references++;
  drop(node->parent, 1);
  free(node->name);
  node->parent = parent;
  node->name = copy;
  return node->listed = tsearch(node, &names, compare_names) != NULL;
}

static struct node *new_node(mode_t type) {
  struct node *node = malloc(sizeof *node);
  if (node != NULL) {
    *node = (struct node){.unlinked = -1, .references = 1, .type = type};
  }
  return node;
}

struct node *find_node(struct node *parent, const char *name) {
  pthread_mutex_lock(&mutex);
  struct node *node = find(parent, name);
  if (node != NULL) {
    node->references++;
  }
  pthread_mutex_unlock(&mutex);
  return node;
}

// A node takes on a new file at its name, since the kernel detaches the mounts on an entry whose
// id changes. That cannot be while the kernel has a link's text, or an open file's pages.
static bool can_stand_for(const struct node *node, const struct stat *status) {
  struct inode_id file = inode_id(status);
  return node->type == (status->st_mode & S_IFMT) &&
         (node->type != S_IFLNK || node->version == version_of(status)) &&
         (node->handles == NULL || compare_inodes(&node->handles->file, &file) == 0);
}

static bool is_kernel_folder(const struct node *parent, const char *name) {
  return parent == &root &&
         (strcmp(name, "proc") == 0 || strcmp(name, "dev") == 0 || strcmp(name, "sys") == 0);
}

struct node *name_node(struct node *parent, const char *name, const struct stat *status) {
  pthread_mutex_lock(&mutex);
  struct node *node = find(parent, name);
  if (node != NULL && can_stand_for(node, status)) {
    node->references++;
    node->traits.staged_until = 0;
  } else if ((node = new_node(status->st_mode & S_IFMT)) != NULL) {
    node->version = version_of(status);
    node->traits.empty = is_kernel_folder(parent, name);
    if (!list(node, parent, name)) {
      drop(node, 1);
      node = NULL;
    }
  }
  pthread_mutex_unlock(&mutex);
  return node;
}

struct node *unnamed_node(int fd) {
  struct node *node = new_node(S_IFREG);
  if (node != NULL && (node->unlinked = keep_fd(reopen(fd, O_PATH))) < 0) {
    free(node);
    return NULL;
  }
  return node;
}

void release_node(struct node *node, uint64_t references) {
  pthread_mutex_lock(&mutex);
  drop(node, references);
  pthread_mutex_unlock(&mutex);
}

bool add_handle(struct node *node, struct handle *handle) {
  bool alike = true;
  pthread_mutex_lock(&mutex);
  for (const struct handle *other = node->handles; other != NULL && alike; other = other->next) {
    alike = compare_inodes(&other->file, &handle->file) == 0;
  }
  node->references++;
  handle->node = node;
  handle->next = node->handles;
  node->handles = handle;
  pthread_mutex_unlock(&mutex);
  return alike;
}

void remove_handle(struct handle *handle) {
  pthread_mutex_lock(&mutex);
  struct handle **link = &handle->node->handles;
  while (*link != handle) {
    link = &(*link)->next;
  }
  *link = handle->next;
  drop(handle->node, 1);
  pthread_mutex_unlock(&mutex);
}

static bool has_moved(const struct node *node, uint64_t since) {
  while (node != NULL && node->moved <= since) {
    node = node->parent;
  }
  return node != NULL;
}

// Writes the names, each with its NUL, so that they finish at `end`. Returns the first, or NULL.
static char *write_path(const struct node *node, const char *start, char *end) {
  for (; node->parent != NULL; node = node->parent) {
    size_t size = strlen(node->name) + 1;
    if (size > (size_t)(end - start)) {
      return NULL;
    }
    end = memcpy(end - size, node->name, size);
  }
  return end;
}

// Follows no symbolic link: the kernel does that, in the container's own root. openat2 would take
// one call, but it goes to the gate, and is denied below Landlock ABI 3.
static int walk(const char *name, const char *end, struct stat *status) {
  int fd = name == end ? copy_fd(root_folder) : root_folder;
  for (; name < end && fd >= 0; name += strlen(name) + 1) {
    DISCARDED int folder = fd == root_folder ? -1 : fd;
    if ((fd = openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)) < 0) {
      fd = errno == ENOENT || errno == ENOTDIR ? -ESTALE : -errno;
    }
  }
  if (fd >= 0 && fstat(fd, status) < 0) {
    discard_fd(&fd);
    return -ESTALE;
  }
  return fd;
}

// Unlocks the mutex while it walks, and starts again if the path has been renamed meanwhile.
static int open_path(struct node *node, struct stat *status) {
  for (;;) {
    while (has_moved(node, moves)) {
      pthread_cond_wait(&move_ended, &mutex);
    }
    if (node->unlinked >= 0) {
      return copy_fd(node->unlinked);
    }
    uint64_t since = moves;
    char path[MAX_PATH], *end = path + sizeof path, *first = write_path(node, path, end);
    pthread_mutex_unlock(&mutex);
    int fd = first == NULL ? -ENAMETOOLONG : walk(first, end, status);
    if (fd >= 0 && (status->st_mode & S_IFMT) != node->type) {
      discard_fd(&fd);
      fd = -ESTALE;
    }
    pthread_mutex_lock(&mutex);
    if (!has_moved(node, since)) {
      node->traits.staged_until = 0;
      return fd;
    }
    discard_fd(&fd);
  }
}

int resolve(struct node *node) {
  struct stat status;
  pthread_mutex_lock(&mutex);
  int fd = node->handles != NULL ? copy_fd(node->handles->fd) : open_path(node, &status);
  pthread_mutex_unlock(&mutex);
  return fd;
}

// After the ESTALE, a path leads to a new node. Only /proc/PID/fd and bind mounts lead here again,
// and get the file that is open.
int resolve_name(struct node *node) {
  struct stat status;
  pthread_mutex_lock(&mutex);
  int fd = node->handles != NULL && !node->listed ? copy_fd(node->handles->fd)
                                                  : open_path(node, &status);
  if (node->handles != NULL && node->listed &&
      (fd == -ESTALE || (fd >= 0 && !can_stand_for(node, &status)))) {
    unlist(node);
    discard_fd(&fd);
    fd = -ESTALE;
  }
  pthread_mutex_unlock(&mutex);
  return fd;
}

int resolve_parent(struct node *parent, const char *name) {
  bool is_one_name = name == NULL || (strchr(name, '/') == NULL && strcmp(name, ".") != 0 &&
                                      strcmp(name, "..") != 0);
  return !is_one_name ? -EINVAL : parent->traits.empty ? -ENOENT : resolve(parent);
}

void begin_move(struct move *move) {
  pthread_mutex_lock(&mutex);
  if ((move->node = find(move->parent, move->name)) != NULL) {
    move->node->references++;
    move->node->moved = MOVING;
  }
  pthread_mutex_unlock(&mutex);
}

static void finish(struct move *move) {
  if (move->node != NULL) {
    move->node->moved = moves;
    drop(move->node, 1);
  }
}

void end_move(struct move *source, struct move *target, enum move_result result) {
  pthread_mutex_lock(&mutex);
  if (result != NOT_MOVED) {
    unlist(target->node);
    if (source->node != NULL) {
      source->node->traits.staged_until = 0;
      list(source->node, target->parent, target->name);
    }
    if (target->node != NULL && result == EXCHANGED) {
      list(target->node, source->parent, source->name);
    } else if (target->node != NULL && target->node->unlinked < 0) {
      target->node->unlinked = keep_fd(copy_fd(target->file));
    }
  }
  moves++;
  finish(source);
  finish(target);
  pthread_cond_broadcast(&move_ended);
  pthread_mutex_unlock(&mutex);
}
