// Builds the sandbox's view by descriptor. No path is followed through a symbolic link, on either
// side, so a link that an earlier or concurrent sandbox made cannot redirect a mount.

#include "mounts.h"

#include "common/fd.h"

#include <linux/magic.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum { RECURSIVE = 0x8000, DETACH = 2, NO_FOLLOW = 8, SAFE = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

static int host = -1;    // a private copy of the host's mounts, from which binds are cloned
static int review = -1;  // another such copy, with the layers that hold changes
static int sandbox = -1; // the sandbox's mount namespace
static int own = -1;     // /.berm inside, which holds the masks and generated files

static int exposed = -1; // the view's root, once it is a folder in the copy of the host's mounts
static int base = -1;    // the folder from which the current request's paths count, if not the root

static bool enter_namespace(int namespace) {
  return check(setns(namespace, CLONE_NEWNS), "switch namespace");
}

static int open_source(const char *path) {
  return checked(open_resolved(AT_FDCWD, path, O_PATH, NO_SYMLINKS), "open the source");
}

static bool is_folder(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

// Opens the folder that holds a request's path, and points `name` at the last component.
static int open_parent(struct message *request, const char **name) {
  bool create = number(request->word[2]);
  int folder = !enter_namespace(sandbox) ? -1
               : base >= 0               ? fcntl(base, F_DUPFD_CLOEXEC, 0)
               : exposed >= 0            ? fcntl(exposed, F_DUPFD_CLOEXEC, 0)
                                         : open_source("/");
  char *part = request->word[1] + 1;
  for (char *slash; folder >= 0 && (slash = strchr(part, '/')) != NULL; part = slash + 1) {
    SCOPED int above = folder;
    *slash = 0;
    if (create) {
      mkdirat(above, part, 0755);
    }
    folder = openat(above, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    check(folder, "open a folder on the way");
  }
  *name = *part == 0 ? "." : part;
  return folder;
}

// If the entry is a link, the link itself is opened, and gets covered.
static int open_entry(int parent, const char *name) {
  return checked(openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), "open the mount point");
}

static int open_target(struct message *request, bool folder) {
  const char *name;
  SCOPED int parent = open_parent(request, &name);
  if (parent < 0) {
    return -1;
  }
  if (number(request->word[2])) {
    (void)(folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0));
  }
  return open_entry(parent, name);
}

static bool change_mount(int fd, unsigned flags, struct mount_change change, const char *step) {
  return check(syscall(NR_MOUNT_SETATTR, fd, "", AT_EMPTY_PATH | flags, &change, sizeof change),
               step);
}

static bool restrict_mount(int fd, uint64_t attributes, unsigned flags) {
  // Private, or a disk that the host mounts later would appear inside without these attributes.
  struct mount_change change = {.set = attributes, .propagation = MS_PRIVATE};
  return change_mount(fd, flags, change, "restrict the mount");
}

int clone_tree(int folder, const char *name, uint64_t attributes) {
  int tree = (int)syscall(NR_OPEN_TREE, folder, name,
                          OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | RECURSIVE);
  if (check(tree, "clone the source") && !restrict_mount(tree, attributes, RECURSIVE)) {
    close(tree);
    return -1;
  }
  return tree;
}

bool attach_at(int tree, int target) {
  return tree >= 0 && target >= 0 &&
         check(syscall(NR_MOVE_MOUNT, tree, "", target, "",
                       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
               "attach the mount");
}

static bool attach(int tree, struct message *request) {
  SCOPED int target = tree >= 0 ? open_target(request, is_folder(tree)) : -1;
  return attach_at(tree, target);
}

int new_file_system(const char *type, const char *const *option) {
  SCOPED int context = (int)syscall(NR_FSOPEN, type, FSOPEN_CLOEXEC);
  bool ok = check(context, "find the file system");
  for (; ok && option[0] != NULL; option += 2) {
    int kind = option[1] == NULL ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING;
    ok = check(syscall(NR_FSCONFIG, context, kind, option[0], option[1], 0), "set an option");
  }
  if (!ok || !check(syscall(NR_FSCONFIG, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0),
                    "create the file system")) {
    return -1;
  }
  return checked(syscall(NR_FSMOUNT, context, FSMOUNT_CLOEXEC, SAFE), "mount the file system");
}

static bool copy_namespace(int *copy) {
  return check(unshare(CLONE_NEWNS), "copy the host's mounts") &&
         check(*copy = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), "hold the host's mounts");
}

bool begin_mounts(int sandbox_namespace) {
  sandbox = sandbox_namespace;
  umask(0);
  return copy_namespace(&host) && enter_namespace(sandbox) && (own = open_source("/.berm")) >= 0 &&
         check(mknodat(own, "denied", S_IFREG, 0), "make a mask") &&
         check(mkdirat(own, "folder", 0), "make a mask") &&
         check(mkdirat(own, "sockets", 0755), "make the folder for sockets") &&
         check(mkdirat(own, "closed", 0), "make a closed folder");
}

bool end_mounts(void) {
  bool ok = enter_namespace(sandbox);
  close_fd(&host);
  close_fd(&own);
  close_fd(&sandbox);
  return ok;
}

static bool mount_bind(struct message *request) {
  const char *way = request->word[4];
  int from = strcmp(way, "held") == 0 ? review : strcmp(way, "again") == 0 ? sandbox : host;
  uint64_t attributes = strcmp(way, "device") == 0 ? MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY
                        : strcmp(way, "ro") == 0   ? SAFE | MOUNT_ATTR_RDONLY
                                                   : SAFE;
  SCOPED int source = enter_namespace(from) ? open_source(request->word[3]) : -1;
  SCOPED int tree = source >= 0 ? clone_tree(source, "", attributes) : -1;
  return attach(tree, request);
}

// Later steps change the exposed view. MS_SHARED propagates them to a file server's copy of it.
static bool adopt_view(int tree) {
  struct mount_change change = {.propagation = MS_SHARED};
  sandbox = host;
  close_fd(&own);
  return check(exposed = fcntl(tree, F_DUPFD_CLOEXEC, 0), "hold the view") &&
         check(own = openat(tree, ".berm", O_PATH | O_NOFOLLOW | O_CLOEXEC), "hold the view") &&
         change_mount(tree, RECURSIVE, change, "share the view");
}

bool expose_view(const char *folder) {
  SCOPED int tree = enter_namespace(sandbox) ? clone_tree(AT_FDCWD, "/", SAFE) : -1;
  SCOPED int target = tree >= 0 && enter_namespace(host) ? open_source(folder) : -1;
  return attach_at(tree, target) && check(fchdir(tree), "enter the view") &&
         check(syscall(SYS_umount2, "proc", DETACH), "leave out /proc") &&
         check(syscall(SYS_umount2, "dev", DETACH), "leave out /dev") && adopt_view(tree);
}

// The overlays of a hosted sandbox that starts from saved files.
static struct layered {
  char path[32];
  int overlay, tmpfs;
} layered[3];
static size_t layered_count;

static struct layered *find_layered(const char *path) {
  for (size_t i = 0; i < layered_count; i++) {
    if (strcmp(layered[i].path, path) == 0) {
      return &layered[i];
    }
  }
  return NULL;
}

// Before Linux 6.6 a tmpfs has no user.* attributes. overlayfs would mount all the same, and then
// fail to mark a folder as opaque.
static bool make_upper(int tmpfs, struct message *request) {
  struct timespec time = {(time_t)number(request->word[4]), (long)number(request->word[5])};
  return check(setxattr(fd_path(tmpfs).text, "user.probe", "", 0, 0), "set an attribute") &&
         check(mkdirat(tmpfs, "work", 0700), "make the upper layer") &&
         check(mkdirat(tmpfs, "upper", 0700), "make the upper layer") &&
         check(fchmodat(tmpfs, "upper", (mode_t)number(request->word[3]), 0), "set a mode") &&
         check(utimensat(tmpfs, "upper", (struct timespec[]){time, time}, 0), "set a time");
}

// fsconfig takes 255 bytes, so the layers are named from within /proc/self/fd. The tmpfs must be
// attached in the caller's namespace meanwhile, at a place that the sandbox then sees in mountinfo.
// With xino, files and folders report the same st_dev.
static int new_layered_overlay(int tmpfs, char *const *lower, size_t count) {
  char names[256] = "", upper[32], work[32];
  int fd[64];
  size_t opened = 0, length = 0;
  bool ok = true;
  for (; ok && opened < count; opened++) {
    errno = E2BIG;
    if (!check(opened < sizeof fd / sizeof *fd && length + 12 < sizeof names ? 0 : -1,
               "add a layer")) {
      ok = false;
      break;
    }
    ok = (fd[opened] = open_source(lower[opened])) >= 0;
    length += (size_t)sprintf(names + length, opened == 0 ? "%d" : ":%d", fd[opened]);
  }
  snprintf(upper, sizeof upper, "%d/upper", tmpfs);
  snprintf(work, sizeof work, "%d/work", tmpfs);
  const char *options[] = {"lowerdir",  names, "upperdir", upper, "workdir", work,
                           "userxattr", NULL,  "xino",     "on",  NULL};
  SCOPED int place = ok ? open_source("/dev") : -1;
  ok = attach_at(tmpfs, place);
  int tree = ok && check(chdir("/proc/self/fd"), "name the layers")
                 ? new_file_system("overlay", options)
                 : -1;
  if (ok && !check(syscall(SYS_umount2, "/dev", DETACH), "detach the upper layer")) {
    close_fd(&tree);
  }
  while (opened > 0) {
    close_fd(&fd[--opened]);
  }
  return tree;
}

void prepare_layers(struct message *request) {
  errno = E2BIG;
  bool ok = check(layered_count < sizeof layered / sizeof *layered ? 0 : -1, "add an overlay") &&
            enter_namespace(host);
  const char *options[] = {"mode", "700", "size", request->word[2], NULL};
  int tmpfs = ok ? new_file_system("tmpfs", options) : -1;
  int overlay = tmpfs >= 0 && make_upper(tmpfs, request)
                    ? new_layered_overlay(tmpfs, request->word + 6, request->words - 6)
                    : -1;
  if (overlay >= 0) {
    struct layered *made = &layered[layered_count++];
    *made = (struct layered){.overlay = overlay, .tmpfs = tmpfs};
    snprintf(made->path, sizeof made->path, "%s", request->word[1]);
  } else {
    close_fd(&tmpfs);
  }
  answer(overlay >= 0);
}

// The size may be NULL.
static bool reconfigure(int mount, const char *size) {
  SCOPED int context = (int)syscall(NR_FSPICK, mount, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
  return check(context, "find the file system") &&
         (size == NULL || check(syscall(NR_FSCONFIG, context, FSCONFIG_SET_STRING, "size", size, 0),
                                "set an option")) &&
         check(syscall(NR_FSCONFIG, context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0),
               "reconfigure the file system");
}

void resize_upper(struct message *request) {
  struct layered *found = find_layered(request->word[1]);
  answer(reconfigure(found == NULL ? -1 : found->tmpfs, request->word[2]));
}

// The kernel shrinks a file system's dentry cache whenever it is reconfigured.
void evict_dentries(struct message *request) {
  (void)request;
  bool ok = true;
  for (size_t i = 0; ok && i < layered_count; i++) {
    ok = reconfigure(layered[i].overlay, NULL);
  }
  answer(ok);
}

int open_written_files(const char *path) {
  struct layered *found = find_layered(path);
  return found != NULL ? checked(openat(found->tmpfs, "upper", AS_FOLDER), "open the upper layer")
         : enter_namespace(sandbox) ? open_source(path)
                                    : -1;
}

static bool mount_tmpfs(struct message *request) {
  struct layered *prepared = find_layered(request->word[1]);
  if (prepared != NULL) {
    return attach(prepared->overlay, request);
  }
  const char *options[] = {"mode", request->word[3], "size", request->word[4], NULL};
  SCOPED int tree = new_file_system("tmpfs", options);
  return attach(tree, request);
}

// Takes the lower, the upper and the work folder.
static int new_overlay(char *const *folder) {
  int layer[] = {-1, -1, -1};
  struct fd_path path[3];
  bool ok = enter_namespace(host);
  for (size_t i = 0; ok && i < 3; i++) {
    // By descriptor, also because overlayfs treats commas and colons in a path as separators.
    ok = (layer[i] = open_source(folder[i])) >= 0;
    path[i] = fd_path(layer[i]);
  }
  // Without "volatile", unmounting would flush the whole disk that holds the upper layer.
  const char *options[] = {"lowerdir", path[0].text, "upperdir",  path[1].text,
                           "workdir",  path[2].text, "userxattr", NULL,
                           "volatile", NULL,         NULL};
  int tree = ok ? new_file_system("overlay", options) : -1;
  for (size_t i = 0; i < 3; i++) {
    close_fd(&layer[i]);
  }
  return tree;
}

void mount_overlay(struct message *request) {
  SCOPED int tree = new_overlay(request->word + 3);
  answer(attach(tree, request));
}

static bool enter_review_namespace(void) {
  return review >= 0 ? enter_namespace(review) : enter_namespace(host) && copy_namespace(&review);
}

// The overlay covers its folder in a second copy of the host's mounts, from which later binds are
// cloned. So nested grants, pins and direct paths need no code of their own under review.
void mount_review_overlay(struct message *request) {
  SCOPED int tree = new_overlay(request->word + 1);
  SCOPED int target = tree >= 0 && enter_review_namespace() ? open_source(request->word[1]) : -1;
  answer(attach_at(tree, target));
}

// A read-only bind would still let a command connect(2) to a socket or open a FIFO. overlayfs gives
// them inodes of their own, which no process outside has. Without an upper layer it demands two
// lower ones, and each must be attached in the caller's namespace.
void mount_root_overlay(struct message *request) {
  SCOPED int folder = enter_namespace(host) ? open_source(request->word[1]) : -1;
  SCOPED int empty = folder >= 0 ? new_file_system("tmpfs", (const char *[]){NULL}) : -1;
  char layers[2 * sizeof(struct fd_path)];
  snprintf(layers, sizeof layers, "%s:%s", fd_path(folder).text, fd_path(empty).text);
  const char *options[] = {"lowerdir", layers, "userxattr", NULL, NULL};
  SCOPED int tree = attach_at(empty, folder) ? new_file_system("overlay", options) : -1;
  answer(attach_at(tree, empty));
}

static bool mount_file(struct message *request) {
  const char *name = request->word[3];
  mode_t mode = strncmp(request->word[4], "#!", 2) == 0 ? 0555 : 0444;
  SCOPED int file = openat(own, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  bool ok = check(file, "make the file") &&
            check(dprintf(file, "%s", request->word[4]), "write the file") &&
            enter_namespace(sandbox);
  SCOPED int tree = ok ? clone_tree(own, name, SAFE | MOUNT_ATTR_RDONLY) : -1;
  return attach(tree, request);
}

// Every mask is a read-only mount of a tmpfs. Stacking one on each rescan would reach fs.mount-max.
static bool is_masked(int parent, int target) {
  struct stat above, here;
  struct statfs system;
  return fstat(parent, &above) == 0 && fstat(target, &here) == 0 && above.st_dev != here.st_dev &&
         fstatfs(target, &system) == 0 && system.f_type == TMPFS_MAGIC &&
         (system.f_flags & ST_RDONLY);
}

static bool cover(int target, const char *mask) {
  SCOPED int tree = clone_tree(own, is_folder(target) ? "folder" : mask, SAFE | MOUNT_ATTR_RDONLY);
  return attach_at(tree, target);
}

// With mknodat, since open(2) would look to inotify like a command that reads the file.
static bool make_mask(const char *name) {
  if (faccessat(own, name, F_OK, 0) == 0 || mknodat(own, name, S_IFREG | 0444, 0) == 0) {
    return true;
  }
  SCOPED int tree = clone_writable(own);
  return tree >= 0 && check(mknodat(tree, name, S_IFREG | 0444, 0), "make a mask");
}

static bool mount_mask(struct message *request) {
  SCOPED int target = open_target(request, false);
  return target >= 0 && make_mask(request->word[3]) && cover(target, request->word[3]);
}

// What this process cannot look up, no command can.
static bool mask_if_present(struct message *request) {
  SCOPED int target = open_target(request, false);
  return target < 0 ? errno == ENOENT || errno == ENOTDIR || errno == EACCES
                    : make_mask(request->word[3]) && cover(target, request->word[3]);
}

// Before Linux 6.10, inotify reports an open with O_PATH too.
static bool has_own_mask(int parent, const char *name, const char *mask) {
  struct stat wanted, shown;
  return fstatat(own, mask, &wanted, 0) == 0 &&
         fstatat(parent, name, &shown, AT_SYMLINK_NOFOLLOW) == 0 && wanted.st_dev == shown.st_dev &&
         wanted.st_ino == shown.st_ino;
}

static bool restore_mask(struct message *request) {
  const char *name = "";
  SCOPED int parent = open_parent(request, &name);
  const char *mask = request->word[3];
  if (parent < 0 || has_own_mask(parent, name, mask)) {
    return parent >= 0;
  }
  SCOPED int target = open_entry(parent, name);
  return target >= 0 && (is_masked(parent, target) || (make_mask(mask) && cover(target, mask)));
}

int clone_writable(int folder) {
  struct mount_change change = {.clear = MOUNT_ATTR_RDONLY};
  unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH;
  int tree = enter_namespace(sandbox)
                 ? checked(syscall(NR_OPEN_TREE, folder, "", flags), "clone the folder")
                 : -1;
  if (tree >= 0 && !change_mount(tree, 0, change, "make the clone writable")) {
    close_fd(&tree);
  }
  return tree;
}

int open_own(const char *name, int flags, mode_t mode) {
  SCOPED int tree = clone_writable(own);
  if (tree < 0) {
    return -1;
  }
  return checked(openat(tree, name, flags | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, mode),
                 "open the file");
}

// Any parser of settings accepts blank lines. The rest of a large file is a hole.
static bool make_stand_in(const char *name, size_t size, mode_t mode) {
  char lines[4096];
  memset(lines, '\n', sizeof lines);
  SCOPED int file = open_own(name, O_CREAT, mode);
  return file >= 0 &&
         check(write(file, lines, size < sizeof lines ? size : sizeof lines), "fill a stand-in") &&
         check(ftruncate(file, (off_t)size), "fill a stand-in");
}

static bool mount_stand_in(struct message *request) {
  size_t size = number(request->word[3]);
  mode_t mode = number(request->word[4]) & 0555;
  char name[64];
  snprintf(name, sizeof name, "stand-in-%zu-%o", size, (unsigned)mode);
  SCOPED int target = open_target(request, false);
  struct stat wanted, shown;
  if (target < 0 || (fstatat(own, name, &wanted, 0) < 0 && !make_stand_in(name, size, mode))) {
    return false;
  }
  return (fstatat(own, name, &wanted, 0) == 0 && fstat(target, &shown) == 0 &&
          wanted.st_dev == shown.st_dev && wanted.st_ino == shown.st_ino) ||
         cover(target, name);
}

static bool restore_protection(struct message *request) {
  SCOPED int target = open_target(request, false);
  struct statfs system;
  if (target < 0 || (fstatfs(target, &system) == 0 && (system.f_flags & ST_RDONLY))) {
    return target >= 0;
  }
  SCOPED int tree = clone_tree(target, "", SAFE | MOUNT_ATTR_RDONLY);
  return attach_at(tree, target);
}

static bool remove_mount(struct message *request) {
  const char *name = "";
  SCOPED int parent = open_parent(request, &name);
  return parent >= 0 && check(fchdir(parent), "enter the folder") &&
         check(syscall(SYS_umount2, name, DETACH | NO_FOLLOW), "unmount");
}

static bool append_to_file(struct message *request) {
  const char *slash = strrchr(request->word[1], '/');
  SCOPED int file = open_own(slash == NULL ? "" : slash + 1, O_APPEND, 0);
  return file >= 0 && check(dprintf(file, "%s", request->word[3]), "write the file");
}

static bool make_link(struct message *request) {
  const char *name;
  SCOPED int parent = open_parent(request, &name);
  return parent >= 0 && (symlinkat(request->word[3], parent, name) == 0 || errno == EEXIST ||
                         check(-1, "make the link"));
}

static bool mount_link(struct message *request) {
  SCOPED int target = open_target(request, false);
  SCOPED int link = target >= 0 ? open_entry(own, request->word[3]) : -1;
  struct stat wanted, shown;
  if (link < 0 || (fstat(link, &wanted) == 0 && fstat(target, &shown) == 0 &&
                   wanted.st_dev == shown.st_dev && wanted.st_ino == shown.st_ino)) {
    return link >= 0;
  }
  SCOPED int tree = clone_tree(link, "", SAFE | MOUNT_ATTR_RDONLY);
  return attach_at(tree, target);
}

static bool remount_read_only(struct message *request) {
  SCOPED int target = open_target(request, true);
  return target >= 0 && restrict_mount(target, MOUNT_ATTR_RDONLY, 0);
}

void open_inside(struct message *request) {
  base = request->fds > 0 ? request->fd[0] : -1;
  SCOPED int file = open_target(request, false);
  base = -1;
  answer_with_fds(file >= 0, &file, 1);
}

void move_inside(struct message *request) {
  answer(enter_namespace(sandbox) && attach_at(request->fd[0], request->fd[1]));
}

void set_access(struct message *request) {
  const char *way = request->word[1];
  struct mount_change change = strcmp(way, "rw") == 0
                                   ? (struct mount_change){.clear = MOUNT_ATTR_RDONLY}
                                   : (struct mount_change){.set = MOUNT_ATTR_RDONLY};
  unsigned flags = strcmp(way, "all-ro") == 0 ? RECURSIVE : 0;
  answer(enter_namespace(sandbox) && change_mount(request->fd[0], flags, change, "remount"));
}

static bool run_step(struct message *request) {
  static const struct {
    const char *name;
    size_t words;
    bool (*run)(struct message *);
  } kinds[] = {{"bind", 5, mount_bind},
               {"tmpfs", 5, mount_tmpfs},
               {"file", 5, mount_file},
               {"mask", 4, mount_mask},
               {"mask-if-present", 4, mask_if_present},
               {"link", 4, make_link},
               {"bind-link", 4, mount_link},
               {"remount-ro", 3, remount_read_only},
               {"remask", 4, restore_mask},
               {"stand-in", 5, mount_stand_in},
               {"protect", 3, restore_protection},
               {"unmount", 3, remove_mount},
               {"append", 4, append_to_file}};
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    if (request->words == kinds[i].words && strcmp(request->word[0], kinds[i].name) == 0) {
      return kinds[i].run(request);
    }
  }
  errno = EPROTO;
  return check(-1, "read the request");
}

void run_steps(struct message *request) {
  long done = 0;
  bool ok = true;
  base = request->fds > 0 ? request->fd[0] : -1;
  for (size_t at = 1; ok && at < request->words; done += ok) {
    size_t words = number(request->word[at++]), left = request->words - at;
    ok = run_step(&(struct message){.word = request->word + at, .words = words > left ? 0 : words});
    at += words;
  }
  base = -1;
  send_reply("ok", done, "", NULL, 0);
  if (!ok) {
    answer(false);
  }
}
