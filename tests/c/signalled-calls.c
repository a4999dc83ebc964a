// signalled-calls restart|interrupt ROUNDS [MICROSECONDS]: makes file calls, none of which succeeds
// twice, while a timer and ending children send signals. With "interrupt" the handler asks for no
// restarts, and a call that gives EINTR must have done nothing. Prints the signals and the EINTRs.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t signals;
static long interruptions;
static int restarts;

static void note(int number) {
  (void)number;
  signals++;
}

// Under --trace, even this can be interrupted.
static int exists(const char *path) {
  struct stat status;
  return TEMP_FAILURE_RETRY(lstat(path, &status)) == 0;
}

static void fail(const char *call, const char *why) {
  fprintf(stderr, "%s: %s\n", call, why);
  exit(1);
}

// The call returns the result, and changes whether the path exists.
#define STEP(call, result, path)                                                                   \
  for (int before = exists(path), got; (got = call) != result || exists(path) == before;           \
       interruptions++) {                                                                          \
    if (got >= 0 || errno != EINTR || restarts) {                                                  \
      fail(#call, got >= 0 ? "the wrong result" : strerror(errno));                                \
    } else if (exists(path) != before) {                                                           \
      fail(#call, "interrupted, and yet made");                                                    \
    }                                                                                              \
  }

int main(int count, char **words) {
  if (count < 3) {
    return 2;
  }
  restarts = strcmp(words[1], "restart") == 0;
  struct sigaction action = {.sa_handler = note, .sa_flags = restarts ? SA_RESTART : 0};
  struct timeval period = {0, count > 3 ? atoi(words[3]) : 500};
  int lowest = dup(0);
  close(lowest);
  sigaction(SIGALRM, &action, NULL);
  sigaction(SIGCHLD, &action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
  for (int round = atoi(words[2]); round > 0; round--) {
    if (round % 8 == 0 && fork() == 0) {
      _exit(0);
    }
    STEP(mkdir("d", 0777), 0, "d");
    STEP(open("d/a", O_WRONLY | O_CREAT | O_EXCL, round % 2 ? 0666 : 0777), lowest, "d/a");
    close(lowest);
    STEP(rename("d/a", "d/b"), 0, "d/b");
    STEP(link("d/b", "d/c"), 0, "d/c");
    STEP(symlink("b", "d/l"), 0, "d/l");
    STEP(unlink("d/b"), 0, "d/b");
    STEP(unlink("d/c"), 0, "d/c");
    STEP(unlink("d/l"), 0, "d/l");
    STEP(rmdir("d"), 0, "d");
    waitpid(-1, NULL, WNOHANG);
  }
  printf("%d %ld\n", signals, interruptions);
  return 0;
}
