#include "files.h"

#include "archive/pack.h"
#include "archive/unpack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

void require(bool ok, const char *path) {
  if (!ok) {
    int error = errno;
    fprintf(stderr, "%s: %s", path, strerror(error));
    exit(error);
  }
}

char *join(const char *folder, const char *name) {
  char *path;
  require(asprintf(&path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) >= 0, folder);
  return path;
}

bool each_entry(const char *folder, void (*visit)(const char *path, int depth), int depth) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, alphasort);
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
      char *path = join(folder, name);
      visit(path, depth);
      free(path);
    }
    free(entries[i]);
  }
  if (count >= 0) {
    free(entries);
  }
  return count >= 0;
}

static void print_owner(unsigned id, unsigned own) {
  if (id == own || id == 0) {
    printf("%s%c", id == own ? "user" : "root", 0);
  } else {
    printf("%u%c", id, 0);
  }
}

// PATH MODE TARGET'S-MODE SIZE SECONDS NANOSECONDS TARGET OWNER GROUP; returns the mode, or 0
static mode_t describe(const char *path) {
  struct stat own, target;
  char link[4096] = "";
  if (lstat(path, &own) < 0) {
    return 0;
  }
  (void)!readlink(path, link, sizeof link - 1);
  printf("%s%c%u%c%u%c%lld%c%lld%c%ld%c%s%c", path, 0, own.st_mode, 0,
         stat(path, &target) == 0 ? target.st_mode : own.st_mode, 0, (long long)own.st_size, 0,
         (long long)own.st_mtim.tv_sec, 0, own.st_mtim.tv_nsec, 0, link, 0);
  print_owner(own.st_uid, getuid());
  print_owner(own.st_gid, getgid());
  return own.st_mode;
}

static void list(const char *path, int depth) {
  if (S_ISDIR(describe(path)) && depth > 1) {
    each_entry(path, list, depth - 1);
  }
}

static void erase(const char *path, int depth) {
  struct stat status;
  if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
    each_entry(path, erase, depth);
  }
  require(remove(path) == 0 || errno == ENOENT, path);
}

static void make_parents(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = 0;
    require(mkdir(path, 0777) == 0 || errno == EEXIST || access(path, F_OK) == 0, path);
  }
}

// A pipe or a device would keep the client waiting for ever.
static int open_file(const char *path) {
  struct stat status;
  int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  require(fd >= 0 && fstat(fd, &status) == 0, path);
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  require(S_ISREG(status.st_mode), path);
  return fd;
}

static void copy(int from, int to, const char *path) {
  static char piece[1 << 16];
  for (ssize_t size; (size = read(from, piece, sizeof piece)) != 0;) {
    require(size > 0, path);
    for (ssize_t done = 0, count; done < size; done += count) {
      require((count = write(to, piece + done, (size_t)(size - done))) > 0, path);
    }
  }
}

static void make_folder(char *path) {
  struct stat status;
  make_parents(path);
  if (mkdir(path, 0777) < 0) {
    errno =
        errno == EEXIST && stat(path, &status) == 0 && !S_ISDIR(status.st_mode) ? ENOTDIR : errno;
    require(false, path);
  }
}

// Makes the home if it is missing, and prints how much it can hold.
static void measure(char *home) {
  struct statvfs space;
  make_parents(home);
  if (mkdir(home, 0755) == 0) {
    chmod(home, 0755); // drops the setgid bit that a volume with an fsGroup passes down
  }
  require(statvfs(home, &space) == 0, home);
  printf("%llu%c", (unsigned long long)space.f_blocks * space.f_frsize, 0);
}

int main(int argc, char **argv) {
  errno = EINVAL;
  require(argc >= 3 && argv[2][0] == '/', "berm-files ACTION /PATH [WORD]");
  char *action = argv[1], *path = argv[2], *last = argv[argc - 1];
  if (strcmp(action, "read") == 0) {
    int file = open_file(path);
    require(write(1, "", 1) == 1, path); // says that it is open
    copy(file, 1, path);
  } else if (strcmp(action, "write") == 0) {
    make_parents(path);
    write_file(path);
  } else if (strcmp(action, "stat") == 0) {
    require(describe(path), path);
  } else if (strcmp(action, "list") == 0) {
    require(each_entry(path, list, atoi(last)), path);
  } else if (strcmp(action, "mkdir") == 0) {
    make_folder(path);
    require(describe(path), path);
  } else if (strcmp(action, "move") == 0) {
    require(lstat(path, &(struct stat){0}) == 0, path);
    make_parents(last);
    require(rename(path, last) == 0 && describe(last), last);
  } else if (strcmp(action, "remove") == 0) {
    erase(path, 0);
  } else if (strcmp(action, "pack") == 0 && argc >= 2 + ROOTS) {
    pack_inside(argv + 2);
  } else if (strcmp(action, "unpack") == 0 && argc == 2 + ROOTS) {
    unpack(argv + 2);
  } else if (strcmp(action, "measure") == 0) {
    measure(path);
  } else {
    require(strcmp(action, "watch") == 0, action);
    watch(path, strcmp(last, "recursive") == 0);
  }
  require(fflush(stdout) == 0, path);
  return 0;
}
