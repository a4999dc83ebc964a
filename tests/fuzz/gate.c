// The write gate's part of the fuzz target. The gate makes real calls, so it runs in a thread that
// is shut into a file system in memory. This process plays the caller, and the listener is a fake.
//
// An input is lines. One that starts with "t" is the table's words, and one with "a" an answer of
// the supervisor's, both split at spaces. Any other is a call: a byte for its number and one for
// each argument, and then two texts with a space between.
#include "gate/gate.h"
#include "common/fd.h"
#include "common/landlock.h"
#include "gate/caller.h"
#include "gate/path.h"
#include "gate/staged.h"
#include "gate/supervisor.h"

#include <assert.h>
#include <errno.h>
#include <ftw.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { MAX_LINES = 24, PATIENCE = 12, ADD_DESCRIPTOR = 0x40182103, ALL_CHANGES = 0x3ff2 };
#define ROOT "/dev/shm"
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const int NUMBERS[] = {
    SYS_openat,    NR_OPENAT2,     SYS_mkdirat,      SYS_mknodat,   SYS_symlinkat,    SYS_unlinkat,
    SYS_renameat2, SYS_linkat,     SYS_truncate,     SYS_fchmod,    SYS_fchmodat,     NR_FCHMODAT2,
    SYS_fchownat,  SYS_utimensat,  SYS_setxattr,     SYS_fsetxattr, SYS_lremovexattr, SYS_close,
    SYS_fstat,     SYS_newfstatat, SYS_rt_sigaction, SYS_renameat,  SYS_getpid,
#ifdef SYS_open
    SYS_open,      SYS_creat,      SYS_rmdir,        SYS_utime,     SYS_utimes,       SYS_futimesat,
#endif
};
static const char TABLE[] =
    "gated /p free /f device /proc name guarded leaf HEAD git config exempt a/b path /p/x/y";

static const char *input;
static int patience;
static bool is_lenient; // whether the input has its own say on what may change

void start_successor(void) {}

pid_t command_pid(void) { return 0; }

bool __wrap_start_thread(void *(*work)(void *), void *argument) {
  return work != NULL || argument != NULL;
}

int __wrap_ioctl(int fd, unsigned long request, void *argument) {
  assert(fd == -1 && argument != NULL);
  if (request == SECCOMP_IOCTL_NOTIF_SEND) {
    assert(((struct seccomp_notif_resp *)argument)->error <= 0);
  }
  errno = ENOENT;
  return patience-- <= 0 ? -1 : request == ADD_DESCRIPTOR ? 3 : 0;
}

static void put(const char *path, const char *text) {
  SCOPED int fd = open(path, O_WRONLY | O_CREAT, 0644);
  assert(write(fd, text, strlen(text)) > 0);
}

// Before any thread starts, which a new user namespace requires.
__attribute__((constructor)) static void make_root(void) {
  char user[32], group[32];
  sprintf(user, "0 %d 1", getuid());
  sprintf(group, "0 %d 1", getgid());
  assert(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
  put("/proc/self/setgroups", "deny");
  put("/proc/self/uid_map", user);
  put("/proc/self/gid_map", group);
  assert(mount("", ROOT, "tmpfs", 0, "size=16m") == 0 && mkdir(ROOT "/proc", 0700) == 0 &&
         mount("/proc", ROOT "/proc", NULL, MS_BIND | MS_REC, NULL) == 0 && open_fd_folder() >= 0);
}

static void shut_in(void) {
  SCOPED int rules = create_ruleset(ALL_CHANGES, 0, 0);
  SCOPED int root = open(ROOT, O_PATH);
  assert(unshare(CLONE_FS) == 0 && chroot(ROOT) == 0 && chdir("/p") == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && add_rule(rules, root, ALL_CHANGES) &&
         apply_ruleset(rules) &&
         syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                 (struct __user_cap_data_struct[2]){0}) == 0);
}

static bool set_table(const char *line) {
  char *text = strdup(line), *rest = text, *word[64];
  size_t words = 0;
  while (words < COUNT(word) && (word[words] = strsep(&rest, " ")) != NULL) {
    words++;
  }
  bool replaced = replace_table(word, words);
  free(text);
  return replaced;
}

// What follows a ";" is the content.
static void send_answer(int supervisor, char *text) {
  char *content = text, *words = strsep(&content, ";");
  size_t size = strlen(words) + 1;
  for (char *space = words; (space = memchr(space, ' ', size - (size_t)(space - words))) != NULL;) {
    *space = 0;
  }
  send_words_on(supervisor, words, size, NULL, 0, 0);
  if (content != NULL) {
    send(supervisor, content, strlen(content), MSG_NOSIGNAL);
  }
}

static void make_call(const char *line, const int *fd) {
  static char texts[2][2 * PATH_MAX];
  const char *first = line + 7, *second = strchrnul(first, ' ');
  memset(texts, 0, sizeof texts);
  snprintf(texts[0], sizeof texts[0], "%.*s", (int)(second - first), first);
  snprintf(texts[1], sizeof texts[1], "%s", second + (*second != 0));
  uint64_t how[32] = {(line[6] & 32 ? O_CREAT : 0) | O_WRONLY, 0, (uint64_t)line[6] & 31};
  const long CHOICES[] = {(long)texts[0],
                          (long)texts[1],
                          AT_FDCWD,
                          fd[0],
                          fd[1],
                          fd[2],
                          (long)how,
                          0,
                          1,
                          2,
                          24,
                          -1,
                          0644,
                          0755,
                          S_IFIFO | 0600,
                          O_WRONLY | O_CREAT,
                          O_RDWR | O_CREAT | O_EXCL,
                          O_WRONLY | O_TRUNC,
                          O_TRUNC,
                          O_TMPFILE | O_RDWR,
                          O_WRONLY | O_NOFOLLOW,
                          AT_REMOVEDIR,
                          AT_SYMLINK_FOLLOW,
                          AT_EMPTY_PATH,
                          AT_SYMLINK_NOFOLLOW,
                          O_CREAT};
  struct call call = {"", -1, 1, gettid(), {0}};
  int number = NUMBERS[(uint8_t)(line[0] - 'A') % COUNT(NUMBERS)];
  for (size_t i = 0; i < 6; i++) {
    call.argument[i] = (uint64_t)CHOICES[(uint8_t)(line[1 + i] - 'A') % COUNT(CHOICES)];
  }
  // A stream is the fuzzer's own, and nobody reads the supervisor's socket.
  bool takes_path_first = number == SYS_truncate || number == SYS_setxattr;
  call.argument[0] = !takes_path_first && call.argument[0] <= 24 ? (uint64_t)-1 : call.argument[0];
  call.argument[1] %= number == SYS_truncate ? 1024 : UINT64_MAX;
  patience = PATIENCE;
  int outcome = handle_gated_call(&call, number);
  assert(outcome >= 0 || outcome == ANSWERED || outcome == PROCEED);
  assert(outcome != PROCEED || number != SYS_fchmodat);
}

static void *play(void *unused) {
  shut_in();
  int supervisor[2],
      fd[] = {open("a", O_PATH), open("guarded/file", O_RDONLY), open("file", O_RDWR)};
  assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, supervisor) == 0 && set_table(TABLE));
  set_supervisor_socket(supervisor[0]);
  char *text = strdup(input), *rest = text, *line;
  is_lenient = false;
  for (int i = 0; i < MAX_LINES && (line = strsep(&rest, "\n")) != NULL; i++) {
    if (*line == 't') {
      is_lenient |= set_table(line + 1);
    } else if (*line == 'a') {
      is_lenient = true;
      send_answer(supervisor[1], line + 1);
    } else if (strlen(line) >= 7) {
      make_call(line, fd);
    }
  }
  submit_staged(true);
  close_caller_files();
  free(text);
  for (size_t i = 0; i < 5; i++) {
    close(i < 2 ? supervisor[i] : fd[i - 2]);
  }
  return unused;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *at) {
  (void)status, (void)kind;
  return at->level > 0 && strcmp(path, ROOT "/proc") != 0 ? remove(path) : 0;
}

static int count_descriptors(void) {
  int count = 0;
  for (int fd = 0; fd < 64; fd++) {
    count += fcntl(fd, F_GETFD) >= 0;
  }
  return count;
}

void fuzz_gate(const uint8_t *data, size_t size) {
  static const char *const FOLDERS[] = {ROOT "/p", ROOT "/f", ROOT "/p/a", ROOT "/p/guarded"};
  static const char *const WATCHED[] = {ROOT "/p/guarded", ROOT "/p/guarded/file", ROOT "/outside"};
  for (size_t i = 0; i < COUNT(FOLDERS); i++) {
    assert(mkdir(FOLDERS[i], 0755) == 0);
  }
  put(WATCHED[1], "host");
  put(WATCHED[2], "host");
  put(ROOT "/p/file", "host");
  assert(symlink("guarded/file", ROOT "/p/link") == 0 && link(WATCHED[2], ROOT "/p/shared") == 0);
  struct stat before[COUNT(WATCHED)], after;
  for (size_t i = 0; i < COUNT(WATCHED); i++) {
    assert(utimensat(AT_FDCWD, WATCHED[i], (struct timespec[2]){0}, 0) == 0 &&
           lstat(WATCHED[i], &before[i]) == 0);
  }
  int descriptors = count_descriptors();
  pthread_t thread;
  char *text = strndup((const char *)data, size);
  input = text;
  assert(pthread_create(&thread, NULL, play, NULL) == 0 && pthread_join(thread, NULL) == 0);
  free(text);
  assert(count_descriptors() == descriptors);
  for (size_t i = 0; !is_lenient && i < COUNT(WATCHED); i++) { // a store's times may be renewed
    assert(lstat(WATCHED[i], &after) == 0 && after.st_ino == before[i].st_ino &&
           after.st_mode == before[i].st_mode && after.st_size == before[i].st_size &&
           (i == 2 || after.st_mtime == 0));
  }
  assert(nftw(ROOT, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0);
}
