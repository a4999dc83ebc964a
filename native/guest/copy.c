#include "copy.h"

#include "common/clock.h"
#include "common/fd.h"
#include "copy_tree.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { CHUNK = 1 << 16, RUNNING_MILLIS = 20000, NANOS = 1000000000 };

// A folder with a longer path is not entered, so that any name in a listed one fits PATH_MAX.
enum { MAX_FOLDER_PATH = 3800 };

static int root = -1;
static char path[PATH_MAX];
static char chunk[CHUNK + 1];

// Restores the modes of the folders that are entered.
static _Noreturn void quit(void) {
  enter_parent(root, "/");
  exit(125);
}

static void write_number(FILE *to, uint64_t number, int bytes) {
  while (bytes-- > 0) {
    putc_unlocked((int)(number >> 8 * bytes & 0xff), to);
  }
}

static void write_path(void) {
  write_number(stdout, strlen(path), 2);
  fputs(path, stdout);
}

static uint64_t nanos(struct timespec time) {
  return (uint64_t)time.tv_sec * NANOS + (uint64_t)time.tv_nsec;
}

static void write_stamp(FILE *to, const struct stat *status) {
  write_number(to, status->st_ino, 8);
  write_number(to, nanos(status->st_ctim), 8);
}

static void end_answer(void) {
  putchar_unlocked('Z');
  if (fflush(stdout) != 0) {
    quit();
  }
}

// Reads on after the report: a transport may drop unread output when its input is refused.
static void require(bool done) {
  if (!done) {
    int cause = errno;
    putchar_unlocked('!');
    write_number(stdout, (uint64_t)cause, 4);
    write_path();
    fflush(stdout);
    enter_parent(root, "/");
    while (read(STDIN_FILENO, chunk, CHUNK) > 0) {
    }
    quit();
  }
}

static void read_bytes(char *into, size_t length, size_t room) {
  if (length >= room || fread(into, 1, length, stdin) != length) {
    quit();
  }
  into[length] = 0;
}

static uint64_t read_number(int bytes) {
  uint64_t number = 0;
  while (bytes-- > 0) {
    int byte = getchar_unlocked();
    if (byte == EOF) {
      quit();
    }
    number = number << 8 | (uint64_t)byte;
  }
  return number;
}

static size_t read_chunk(void) {
  size_t length = read_number(4);
  read_bytes(chunk, length, sizeof chunk);
  return length;
}

// An entry that is left out would count as deleted, so every failure ends the listing.
static void list(int folder, size_t length) {
  SCOPED_DIR *listing = open_listing(folder, ".");
  require(listing != NULL);
  for (struct dirent *entry; errno = 0, (entry = readdir(listing)) != NULL;) {
    const char *name = entry->d_name;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
      continue;
    }
    path[length] = '/';
    size_t end = (size_t)(stpcpy(path + length + 1, name) - path);
    struct stat status;
    require(fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
    mode_t mode = S_ISDIR(status.st_mode) && end > MAX_FOLDER_PATH ? 0 : status.st_mode;
    putchar_unlocked('E');
    write_number(stdout, mode, 4);
    write_number(stdout, (uint64_t)status.st_size, 8);
    write_number(stdout, nanos(status.st_mtim), 8);
    write_stamp(stdout, &status);
    write_path();
    if (S_ISDIR(mode)) {
      struct entered inner = enter_folder(folder, name);
      require(inner.fd >= 0);
      list(inner.fd, end);
      leave_folder(inner);
    }
  }
  path[length] = 0;
  require(errno == 0);
}

static void put_file(int parent, const char *name, mode_t mode, struct stat *status) {
  int64_t time = (int64_t)read_number(8);
  struct timespec modified = {time / NANOS, time < 0 ? 0 : time % NANOS};
  int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  int fd = openat(parent, name, flags, mode);
  if (fd < 0 && errno == EEXIST && remove_tree(parent, name)) {
    fd = openat(parent, name, flags, mode);
  }
  require(fd >= 0);
  for (size_t length; (length = read_chunk()) > 0;) {
    for (size_t done = 0; done < length;) {
      ssize_t count = write(fd, chunk + done, length - done);
      require(count >= 0);
      done += (size_t)count;
    }
  }
  require(futimens(fd, (struct timespec[]){modified, modified}) == 0 && fstat(fd, status) == 0 &&
          close(fd) == 0);
}

static void put(int parent, const char *name, struct stat *status) {
  mode_t mode = (mode_t)read_number(4);
  if (S_ISREG(mode)) {
    put_file(parent, name, mode & ACCESSPERMS, status);
    return;
  }
  if (S_ISLNK(mode)) {
    read_chunk();
    require(remove_tree(parent, name) && symlinkat(chunk, parent, name) == 0);
  } else {
    if (fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status->st_mode)) {
      require(remove_tree(parent, name) && mkdirat(parent, name, S_IRWXU) == 0);
    }
    require(fchmodat(parent, name, mode & ACCESSPERMS, 0) == 0);
  }
  require(fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) == 0);
}

// A write in the same tick of the file system's clock as ours would leave a file's ctime as it is.
static void await_next_tick(int file) {
  struct stat first, now;
  require(futimens(file, NULL) == 0 && fstat(file, &first) == 0);
  do {
    usleep(500);
    require(futimens(file, NULL) == 0 && fstat(file, &now) == 0);
  } while (nanos(now.st_ctim) == nanos(first.st_ctim));
}

// Berm reads nothing until it has written all, so the stamps wait in memory.
static void receive(int run_file) {
  char *stamps = NULL;
  size_t size = 0;
  FILE *kept = open_memstream(&stamps, &size);
  require(kept != NULL);
  for (uint64_t request; (request = read_number(1)) != 'Z';) {
    read_bytes(path, read_number(2), sizeof path);
    int parent = enter_parent(root, path);
    require(parent >= 0);
    const char *name = strrchr(path, '/') + 1;
    if (request == 'R') {
      require(remove_tree(parent, name));
    } else {
      struct stat status;
      put(parent, name, &status);
      putc_unlocked('S', kept);
      write_stamp(kept, &status);
    }
  }
  require(fclose(kept) == 0);
  enter_parent(root, "/");
  await_next_tick(run_file);
  fwrite(stamps, 1, size, stdout);
  free(stamps);
}

static void give_content(void) {
  int parent = enter_parent(root, path);
  const char *name = strrchr(path, '/') + 1;
  struct stat status;
  require(parent >= 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
  bool link = S_ISLNK(status.st_mode);
  SCOPED int fd = link ? -1 : open_despite_mode(parent, name, status.st_mode);
  require(link || fd >= 0);
  putchar_unlocked('C');
  write_number(stdout, (uint64_t)status.st_size, 8);
  for (size_t left = (size_t)status.st_size; left > 0;) {
    size_t most = left < CHUNK ? left : CHUNK;
    ssize_t count = link ? readlinkat(parent, name, chunk, most) : read(fd, chunk, most);
    if (count <= 0 || fwrite(chunk, (size_t)count, 1, stdout) != 1) {
      quit();
    }
    left -= (size_t)count;
  }
}

// Berm reads nothing until it has written all, so the paths wait in memory.
static void give(void) {
  char *paths = NULL;
  size_t size = 0;
  FILE *kept = open_memstream(&paths, &size);
  require(kept != NULL);
  while (read_number(1) != 'Z') {
    read_bytes(path, read_number(2), sizeof path);
    fwrite(path, strlen(path) + 1, 1, kept);
  }
  require(fclose(kept) == 0);
  for (size_t at = 0; at < size; at += strlen(path) + 1) {
    strcpy(path, paths + at);
    give_content();
  }
  enter_parent(root, "/");
  free(paths);
}

static void make_folders(const char *folder) {
  snprintf(path, sizeof path, "%s/root/", folder);
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = 0;
    require(mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
  }
}

// Without this check, a copy that was removed would look like a run that deleted every file.
static void require_run(int folder, const char *run) {
  char found[256];
  if (folder < 0 || read_text(folder, "run", found, sizeof found) < 0 || strcmp(found, run) != 0) {
    errno = ESTALE;
    require(false);
  }
}

static void await_sandbox_end(int folder) {
  SCOPED int running = openat(folder, "running", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  require(running >= 0);
  for (long long end = monotonic_millis() + RUNNING_MILLIS;
       flock(running, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; usleep(5000)) {
    errno = EBUSY;
    require(monotonic_millis() < end);
  }
}

int serve_copy(const char *folder_path, const char *direction, const char *run) {
  static char input[4 * CHUNK], output[CHUNK];
  setvbuf(stdin, input, _IOFBF, sizeof input);
  setvbuf(stdout, output, _IOFBF, sizeof output);
  umask(0);
  raise_fd_limit();
  bool sent_here = strcmp(direction, "send") == 0;
  if (sent_here) {
    make_folders(folder_path);
  }
  snprintf(path, sizeof path, "%s", folder_path);
  SCOPED int folder = open(folder_path, AS_FOLDER);
  SCOPED int run_file = -1;
  if (!sent_here) {
    require_run(folder, run);
  }
  await_sandbox_end(folder);
  if (sent_here) {
    run_file = openat(folder, "run", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    require(run_file >= 0 && dprintf(run_file, "%s", run) > 0 && fdatasync(run_file) == 0);
  }
  root = enter_folder(folder, "root").fd;
  require(root >= 0);
  list(root, 0);
  end_answer();
  if (sent_here) {
    receive(run_file);
  } else {
    give();
  }
  end_answer();
  return 0;
}
