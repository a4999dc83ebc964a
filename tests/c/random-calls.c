// random-calls SEED ROUNDS: makes random file calls beneath the current folder, and prints each
// result and each round's final tree. Two runs differ only if the calls behaved differently.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { CALLS = 120, SLOTS = 5, LONG_AGO = 1000000, OPENAT2 = 437, FCHMODAT2 = 452 };
#define ONE_OF(...) ((long[]){__VA_ARGS__})[below(sizeof((long[]){__VA_ARGS__}) / sizeof(long))]
#define CALL(name, ...) report(#name, syscall(SYS_##name, __VA_ARGS__))
#ifdef SYS_open
#define OLD_CALL(...) CALL(__VA_ARGS__)
#else
#define OLD_CALL(...) -1
#endif

// The owner has every right, the group may read, and others nothing.
static const uint32_t ACL[] = {2, 0x70001, ~0U, 0x40004, ~0U, 0x20, ~0U};
static uint64_t state;
static int slot[SLOTS], follows;
static char root[PATH_MAX / 2];

static unsigned below(size_t limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (unsigned)((state >> 33) % limit);
}

static long sometimes(unsigned one_in, long value) { return below(one_in) == 0 ? value : 0; }

static long report(const char *name, long result) {
  printf("%s = %ld %s\n", name, result, result < 0 ? strerrorname_np(errno) : "");
  return result;
}

static const char *shown(const char *text) {
  return strncmp(text, root, strlen(root)) == 0 ? text + strlen(root) : text;
}

static void append(char *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsprintf(text + strlen(text), format, values);
  va_end(values);
}

// Only a path from the round's own folder has "..", and only one, so no call leaves its parent. A
// path ends in /proc only for a call that follows it out again.
static char *make_path(char *text, int climbs) {
  *text = 0;
  unsigned form = below(40);
  int fd = slot[below(SLOTS)];
  if (form == 0) {
    return below(2) ? text : (char *)1;
  }
  if (form < 5) {
    append(text, "%s/", root);
  } else if (form < (follows ? 20 : 8) && climbs >= 0 && fd >= 0) {
    append(text,
           (char *)ONE_OF((long)"/proc/self/fd/%d", (long)"/dev/fd/%d",
                          (long)"/proc/thread-self/fd/%d"),
           fd);
    if (follows) {
      return text;
    }
    append(text, "/");
    climbs = 0;
  }
  for (long names = ONE_OF(1, 1, 1, 1, 2, 2, 2, 3); names > 0; names--) {
    unsigned kind = below(50);
    if (kind == 0) {
      append(text, "%0*d", NAME_MAX + (int)below(2), 0);
    } else if (kind < 4) {
      append(text, kind == 1 && climbs-- > 0 ? ".." : ".");
    } else {
      append(text, "%c", names > 1 ? "aaabc"[below(5)] : "abcdef"[below(6)]);
    }
    append(text, names > 1 || below(14) == 0 ? (below(12) ? "/" : "//") : "");
  }
  return text;
}

struct operand {
  long folder;
  char *path, text[PATH_MAX];
};

static void choose(struct operand *operand) {
  operand->folder = below(5) > 0 ? AT_FDCWD : slot[below(SLOTS)];
  operand->path = make_path(operand->text, operand->folder == AT_FDCWD);
  printf("[%ld %.40s] ", operand->folder,
         operand->path == operand->text ? shown(operand->text) : "?");
}

static void keep(long fd) {
  if (fd >= 0) {
    struct stat status;
    int *kept = &slot[below(SLOTS)];
    fstat((int)fd, &status);
    printf("  flags %o %d, mode %o, wrote %zd\n", fcntl((int)fd, F_GETFL) & ~(O_NOFOLLOW),
           fcntl((int)fd, F_GETFD), status.st_mode,
           S_ISREG(status.st_mode) ? write((int)fd, &state, 1 + below(8)) : 0);
    close(*kept);
    *kept = (int)fd;
  }
}

static int is_fifo(long folder, const char *path) {
  struct stat status;
  return syscall(SYS_newfstatat, folder, path, &status, 0) == 0 && S_ISFIFO(status.st_mode);
}

static void open_one(struct operand *a, long mode) {
  long flags = ONE_OF(O_RDONLY, O_WRONLY, O_WRONLY, O_RDWR);
  const long OPTIONS[][2] = {{2, O_CREAT},    {6, O_EXCL},     {4, O_TRUNC},      {5, O_APPEND},
                             {7, O_NOFOLLOW}, {14, O_TMPFILE}, {14, O_DIRECTORY}, {14, O_PATH},
                             {3, O_CLOEXEC},  {9, O_NONBLOCK}, {20, O_DSYNC}};
  for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
    flags |= sometimes((unsigned)OPTIONS[i][0], OPTIONS[i][1]);
  }
  flags &= follows ? ~(O_NOFOLLOW | O_EXCL) : ~0;
  int fifo = is_fifo(a->folder, a->path) || is_fifo(AT_FDCWD, a->path);
  unsigned form = below(10);
  long resolve = ONE_OF(0, 0, 2, 4, 8, 16), size = ONE_OF(24, 24, 24, 24, 24, 24, 32, 8);
  flags |= fifo || (form < 3 && resolve == 16) ? O_NONBLOCK : 0;
  long how[4] = {flags, flags & (O_CREAT | __O_TMPFILE) ? mode : 0, resolve};
  printf("%lo %lo %ld ", flags, mode, form < 3 ? resolve : 0);
  keep(form < 3 && getenv("WITHOUT_OPENAT2") == NULL
           ? report("openat2", syscall(OPENAT2, a->folder, a->path, how, size))
       : form == 3          ? OLD_CALL(open, a->path, flags, mode)
       : form == 4 && !fifo ? OLD_CALL(creat, a->path, mode)
                            : CALL(openat, a->folder, a->path, flags, mode));
}

static long change_name(struct operand *a, long mode) {
  struct operand b;
  char text[PATH_MAX];
  unsigned form = below(20);
  long type = ONE_OF(0, S_IFREG, S_IFIFO, S_IFIFO, S_IFSOCK, S_IFDIR),
       flags = ONE_OF(0, 0, 1, 2, 3);
  char *link = make_path(text, -1);
  if (form >= 12) {
    choose(&b);
  } else if (form == 5 || form == 6) {
    printf("%.40s ", link == text ? shown(text) : "?");
  }
  switch (form) {
  case 0 ... 1:
    return CALL(mkdirat, a->folder, a->path, mode | 0700);
  case 2:
    return OLD_CALL(mkdir, a->path, mode);
  case 3:
    return CALL(mknodat, a->folder, a->path, type | mode, 0);
  case 4:
    return OLD_CALL(mknod, a->path, type | mode, 0);
  case 5:
    return CALL(symlinkat, link, a->folder, a->path);
  case 6:
    return OLD_CALL(symlink, link, a->path);
  case 7 ... 9:
    return CALL(unlinkat, a->folder, a->path, ONE_OF(0, 0, 0, AT_REMOVEDIR, AT_REMOVEDIR, 1));
  case 10:
    return OLD_CALL(unlink, a->path);
  case 11:
    return OLD_CALL(rmdir, a->path);
  case 12:
    return CALL(renameat, a->folder, a->path, b.folder, b.path);
  case 13 ... 14:
    printf("%ld ", flags);
    return CALL(renameat2, a->folder, a->path, b.folder, b.path, flags);
  case 15:
    return OLD_CALL(rename, a->path, b.path);
  case 16:
    return OLD_CALL(link, a->path, b.path);
  case 17:
    sprintf(text, "/proc/self/fd/%d", slot[below(SLOTS)]);
    printf("%s ", text);
    return CALL(linkat, AT_FDCWD, text, b.folder, b.path, AT_SYMLINK_FOLLOW);
  default:
    return CALL(linkat, a->folder, a->path, b.folder, b.path, sometimes(2, AT_SYMLINK_FOLLOW));
  }
}

static long change_metadata(struct operand *a, long mode) {
  long fd = slot[below(SLOTS)], flags = ONE_OF(0, 0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH, 1);
  long user = ONE_OF(-1, getuid()), group = ONE_OF(-1, getgid());
  long given[4] = {below(LONG_AGO), 0, below(LONG_AGO)};
  given[1] = ONE_OF(0, 5, UTIME_OMIT);
  given[3] = ONE_OF(0, 7, 7, 7, UTIME_NOW, -1);
  long times = ONE_OF((long)given, (long)given, (long)given, (long)given, 0, 1);
  long name = ONE_OF((long)"user.a", (long)"user.a", (long)"user.b",
                     (long)"system.posix_acl_default", (long)"none");
  long how = ONE_OF(0, 0, XATTR_CREATE, XATTR_REPLACE);
  printf("%ld %lx ", fd, flags);
  switch (follows ? ONE_OF(0, 3, 15, 19) : below(23)) {
  case 0 ... 1:
    return CALL(truncate, a->path, ONE_OF(0, 3, 20, -1));
  case 2:
    return CALL(fchmod, fd, mode);
  case 3:
    return CALL(fchmodat, a->folder, a->path, mode | 0100);
  case 4:
    return report("fchmodat2", syscall(FCHMODAT2, a->folder, a->path, mode | 0100, flags));
  case 5:
    return OLD_CALL(chmod, a->path, mode | 0100);
  case 6:
    return CALL(fchown, fd, user, group);
  case 7:
    return CALL(fchownat, a->folder, a->path, user, group, flags);
  case 8:
    return OLD_CALL(chown, a->path, user, group);
  case 9:
    return OLD_CALL(lchown, a->path, user, group);
  case 10:
    return CALL(utimensat, a->folder, a->path, times, flags);
  case 11:
    return CALL(utimensat, fd, NULL, times, 0);
  case 12:
    return OLD_CALL(utime, a->path, times);
  case 13:
    return OLD_CALL(utimes, a->path, times);
  case 14:
    return OLD_CALL(futimesat, a->folder, a->path, times);
  case 15 ... 16:
    return CALL(setxattr, a->path, name, ACL, sizeof ACL, how);
  case 17:
    return CALL(lsetxattr, a->path, name, ACL, sizeof ACL, how);
  case 18:
    return CALL(fsetxattr, fd, name, ACL, sizeof ACL, how);
  case 19:
    return CALL(removexattr, a->path, name);
  case 21:
    return CALL(setxattr, ".", ONE_OF(name, 1), 1, 4, 0);
  case 20:
    return CALL(lremovexattr, a->path, name);
  default:
    return CALL(fremovexattr, fd, name);
  }
}

// The gate cannot tell where a file is whose descriptor has lost its name but which has another. It
// changes such a file only while something has it open for writing.
static void close_strays(void) {
  for (int *fd = slot; fd < slot + SLOTS; fd++) {
    char link[32], path[PATH_MAX] = {0};
    struct stat status;
    sprintf(link, "/proc/self/fd/%d", *fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, " (deleted)") != NULL &&
        fstat(*fd, &status) == 0 && status.st_nlink > 0 && !(fcntl(*fd, F_GETFL) & O_ACCMODE)) {
      close(*fd);
      *fd = -1;
    }
  }
}

static void show_tree(const char *path) {
  struct stat status;
  char text[PATH_MAX] = {0};
  lstat(path, &status);
  printf("%.60s: mode %o, %ld links", path, status.st_mode, (long)status.st_nlink);
  if (status.st_mtime < LONG_AGO) {
    printf(", time %ld.%ld", status.st_mtime, status.st_mtim.tv_nsec);
  }
  if (S_ISLNK(status.st_mode) && readlink(path, text, sizeof text - 1) > 0) {
    printf(" -> %s\n", shown(text));
    return;
  }
  chmod(path, 0700);
  printf(", attributes %zd %zd %zd", getxattr(path, "user.a", NULL, 0),
         getxattr(path, "user.b", NULL, 0), getxattr(path, "system.posix_acl_default", NULL, 0));
  FILE *file = S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
  for (int byte; file != NULL && (byte = getc(file)) != EOF;) {
    printf(" %x", byte);
  }
  (void)(file != NULL && fclose(file));
  printf("\n");
  struct dirent **names;
  for (int i = 0, count = scandir(path, &names, NULL, alphasort); i < count; i++) {
    if (names[i]->d_name[0] != '.') {
      snprintf(text, sizeof text, "%s/%s", path, names[i]->d_name);
      show_tree(text);
    }
  }
}

static void play_round(void) {
  memset(slot, -1, sizeof slot);
  mkdir("a", 0777);
  for (int i = 0; i < CALLS; i++) {
    struct operand a;
    unsigned kind = below(30);
    follows = kind == 1 || kind == 29;
    choose(&a);
    long mode = ONE_OF(0666, 0666, 0777, 0644, 0600, 0755, 0444, 0200, 02775, 01777);
    if (kind == 0) {
      printf("umask was %o\n", umask((mode_t)ONE_OF(0, 022, 077, 027)));
    } else if (kind < 11) {
      open_one(&a, mode);
    } else {
      (kind < 22 ? change_name : change_metadata)(&a, mode);
    }
    close_strays();
  }
  for (int i = 0; i < SLOTS; i++) {
    close(slot[i]);
  }
}

int main(int count, char **words) {
  int top = open(".", O_PATH);
  for (int round = 0; count == 3 && round < atoi(words[2]); round++) {
    char name[32];
    state = (uint64_t)(atol(words[1]) * 1000003 + round);
    sprintf(name, "round-%d", round);
    umask(022);
    if (mkdir(name, 0777) < 0 || chdir(name) < 0 || mkdir("r", 0777) < 0 || chdir("r") < 0 ||
        getcwd(root, sizeof root) == NULL) {
      perror(name);
      return 1;
    }
    play_round();
    (void)!fchdir(top);
    show_tree(name);
  }
  return count == 3 ? 0 : 2;
}
