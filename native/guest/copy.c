#include "copy.h"

#include "common/clock.h"
#include "common/fd.h"
#include "common/sha256.h"
#include "copy_tree.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { CHUNK = 1 << 16, DIGEST = 16, RUNNING_MILLIS = 20000, NANOS = 1000000000 };

// A folder with a longer path is not entered, so that any name in a listed one fits PATH_MAX.
enum { MAX_FOLDER_PATH = 3800 };

struct buffer {
  char *bytes;
  size_t size;
};

// The digests of the folders whose files Berm knows, sorted.
static struct buffer known;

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

static void write_text(FILE *to, const char *text) {
  write_number(to, strlen(text), 2);
  fputs(text, to);
}

static uint64_t nanos(struct timespec time) {
  return (uint64_t)time.tv_sec * NANOS + (uint64_t)time.tv_nsec;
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
    write_text(stdout, path);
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

static FILE *open_buffer(struct buffer *buffer) {
  FILE *file = open_memstream(&buffer->bytes, &buffer->size);
  require(file != NULL);
  return file;
}

static int compare_digests(const void *first, const void *second) {
  return memcmp(first, second, DIGEST);
}

static void read_known_digests(void) {
  known.size = read_number(4);
  known.bytes = malloc(known.size * DIGEST + 1);
  require(known.bytes != NULL);
  read_bytes(known.bytes, known.size * DIGEST, SIZE_MAX);
  qsort(known.bytes, known.size, DIGEST, compare_digests);
}

// An entry that is left out would count as deleted, so every failure is reported.
static void read_folder(int folder, FILE *files, FILE *folders) {
  SCOPED_DIR *listing = open_listing(folder, ".");
  require(listing != NULL);
  for (struct dirent *entry; errno = 0, (entry = readdir(listing)) != NULL;) {
    const char *name = entry->d_name;
    struct stat status;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
      continue;
    }
    require(fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
    if (S_ISDIR(status.st_mode) && strlen(path) + 1 + strlen(name) <= MAX_FOLDER_PATH) {
      fwrite(name, strlen(name) + 1, 1, folders);
    } else {
      putc_unlocked('E', files);
      write_text(files, name);
      write_number(files, S_ISDIR(status.st_mode) ? 0 : status.st_mode, 4);
      write_number(files, (uint64_t)status.st_size, 8);
      write_number(files, nanos(status.st_mtim), 8);
      write_number(files, status.st_ino, 8);
      write_number(files, nanos(status.st_ctim), 8);
    }
  }
  require(errno == 0);
}

// Describes the folder at the path, and returns the names of the folders in it. The digest covers
// the path too, since files keep their ctime when their folder is renamed.
static struct buffer describe(struct entered folder, FILE *to) {
  struct buffer text, names;
  FILE *files = open_buffer(&text), *folders = open_buffer(&names);
  write_text(files, path);
  read_folder(folder.fd, files, folders);
  require(fclose(files) == 0 && fclose(folders) == 0);
  uint8_t digest[32];
  sha256((uint8_t *)text.bytes, text.size, digest);
  bool is_known = bsearch(digest, known.bytes, known.size, DIGEST, compare_digests) != NULL;
  size_t head = 2 + strlen(path);
  putc_unlocked('D', to);
  fwrite(text.bytes, head, 1, to);
  write_number(to, S_IFDIR | folder.mode, 4);
  fwrite(digest, DIGEST, 1, to);
  putc_unlocked(is_known, to);
  if (!is_known) {
    fwrite(text.bytes + head, text.size - head, 1, to);
    putc_unlocked('Z', to);
  }
  free(text.bytes);
  return names;
}

static void list(struct entered folder, size_t length) {
  struct buffer names = describe(folder, stdout);
  for (char *name = names.bytes; name < names.bytes + names.size; name += strlen(name) + 1) {
    path[length] = '/';
    size_t end = (size_t)(stpcpy(path + length + 1, name) - path);
    struct entered inner = enter_folder(folder.fd, name);
    require(inner.fd >= 0);
    list(inner, end);
    leave_folder(inner);
  }
  free(names.bytes);
}

static void put_file(int parent, const char *name, mode_t mode) {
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
  require(futimens(fd, (struct timespec[]){modified, modified}) == 0 && close(fd) == 0);
}

static void put(int parent, const char *name) {
  mode_t mode = (mode_t)read_number(4);
  struct stat status;
  if (S_ISREG(mode)) {
    put_file(parent, name, mode & ACCESSPERMS);
  } else if (S_ISLNK(mode)) {
    read_chunk();
    require(remove_tree(parent, name) && symlinkat(chunk, parent, name) == 0);
  } else {
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status.st_mode)) {
      require(remove_tree(parent, name) && mkdirat(parent, name, S_IRWXU) == 0);
    }
    require(fchmodat(parent, name, mode & ACCESSPERMS, 0) == 0);
  }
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

// Berm reads nothing until it has written all, so the answers wait in memory.
static void receive(int run_file) {
  struct buffer answers;
  FILE *kept = open_buffer(&answers);
  known.size = 0;
  for (uint64_t request; (request = read_number(1)) != 'Z';) {
    read_bytes(path, read_number(2), sizeof path);
    int parent = enter_parent(root, path);
    require(parent >= 0);
    const char *name = strrchr(path, '/') + 1;
    if (request == 'R') {
      require(remove_tree(parent, name));
    } else if (request == 'P') {
      put(parent, name);
    } else {
      struct entered folder = enter_folder(parent, *name == 0 ? "." : name);
      require(folder.fd >= 0);
      free(describe(folder, kept).bytes);
      leave_folder(folder);
    }
  }
  require(fclose(kept) == 0);
  enter_parent(root, "/");
  await_next_tick(run_file);
  fwrite(answers.bytes, 1, answers.size, stdout);
  free(answers.bytes);
}

// As Stamp.then in CopyEntry.java: each chunk is hashed after the digest so far.
static void give_hash(int fd) {
  static uint8_t block[DIGEST + CHUNK];
  uint8_t digest[32] = {0};
  for (ssize_t count; (count = read(fd, block + DIGEST, CHUNK)) != 0;) {
    require(count > 0);
    memcpy(block, digest, DIGEST);
    sha256(block, DIGEST + (size_t)count, digest);
  }
  putchar_unlocked('H');
  fwrite(digest, DIGEST, 1, stdout);
}

static void give_entry(bool as_hash) {
  int parent = enter_parent(root, path);
  const char *name = strrchr(path, '/') + 1;
  struct stat status;
  require(parent >= 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
  bool link = S_ISLNK(status.st_mode);
  SCOPED int fd = link ? -1 : open_despite_mode(parent, name, status.st_mode);
  require(link || fd >= 0);
  if (as_hash) {
    give_hash(fd);
    return;
  }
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

// Berm reads nothing until it has written all, so the paths wait in memory. Returns whether it has
// asked for hashes, after which it has another turn.
static bool give(void) {
  struct buffer paths;
  FILE *kept = open_buffer(&paths);
  bool hashes = false;
  for (uint64_t request; (request = read_number(1)) != 'Z';) {
    hashes = request == 'H';
    read_bytes(path, read_number(2), sizeof path);
    fwrite(path, strlen(path) + 1, 1, kept);
  }
  require(fclose(kept) == 0);
  for (size_t at = 0; at < paths.size; at += strlen(path) + 1) {
    strcpy(path, paths.bytes + at);
    give_entry(hashes);
  }
  enter_parent(root, "/");
  free(paths.bytes);
  return hashes;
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

// The run's name goes first, so that half of a tree is never fetched as deletions.
static void remove_copy(const char *folder_path) {
  snprintf(path, sizeof path, "%s", folder_path);
  SCOPED int folder = open(folder_path, AS_FOLDER);
  require(folder >= 0 || errno == ENOENT);
  if (folder >= 0) {
    await_sandbox_end(folder);
    require(remove_tree(folder, "run") && remove_tree(AT_FDCWD, folder_path));
  }
  end_answer();
}

int serve_copy(const char *folder_path, const char *direction, const char *run) {
  static char input[4 * CHUNK], output[CHUNK];
  setvbuf(stdin, input, _IOFBF, sizeof input);
  setvbuf(stdout, output, _IOFBF, sizeof output);
  umask(0);
  raise_fd_limit();
  if (strcmp(direction, "remove") == 0) {
    remove_copy(folder_path);
    return 0;
  }
  read_known_digests();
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
    require(run_file >= 0 && dprintf(run_file, "%s", run) > 0);
  }
  struct entered top = enter_folder(folder, "root");
  root = top.fd;
  require(root >= 0);
  strcpy(path, "/");
  list(top, 0);
  end_answer();
  if (sent_here) {
    receive(run_file);
  } else {
    while (give()) {
      end_answer();
    }
  }
  end_answer();
  return 0;
}
