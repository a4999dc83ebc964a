#include "log.h"

#include "gate/supervisor.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int log_file = -1, recorder = -1, host_root = -1, store = -1;
static long last_saved; // even, since the supervisor has the odd numbers
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void set_journal_fds(struct message *greeting, size_t first_fd) {
  int *const fds[] = {&log_file, &recorder, &host_root, &store};
  for (size_t i = 0; i < 4 && first_fd + i < greeting->fds; i++) {
    *fds[i] = take_fd(greeting, first_fd + i);
  }
}

bool has_journal(void) { return recorder >= 0; }

void lock_journal(void) { pthread_mutex_lock(&mutex); }

void unlock_journal(void) { pthread_mutex_unlock(&mutex); }

long long nanoseconds(struct timespec time) {
  return (long long)((unsigned long long)time.tv_sec * 1000000000 +
                     (unsigned long long)time.tv_nsec);
}

int append_record(enum record kind, const char *path, const char *other, const struct stat *status,
                  long saved) {
  static const struct stat none;
  char text[2 * (PATH_MAX + NAME_MAX) + 256] = "";
  status = status == NULL ? &none : status;
  int size =
      1 + snprintf(text + 1, sizeof text - 1, "%c %ld %u %lld %lld %lu %zu %zu %s%s", kind, saved,
                   status->st_mode, (long long)status->st_size, nanoseconds(status->st_mtim),
                   (unsigned long)status->st_nlink, strlen(path), strlen(other), path, other);
  ssize_t written = write(log_file, text, (size_t)size);
  return written == size ? 0 : written < 0 ? errno : ENOSPC;
}

// The answer is ERRNO SAVED NOTICE.
int ask_recorder(const struct call *call, const char *request, const char *path, const char *other,
                 long *saved) {
  struct question question;
  struct message reply = {0};
  struct answer answer = {DONE, EIO, -1, ""};
  begin_question(&question, request, path);
  add_word(&question, other);
  if (send_words_on(recorder, question.text, question.size, NULL, 0, 0) &&
      receive_on(recorder, &reply) && reply.words == 3) {
    answer.value = atoi(reply.word[0]);
    *saved = atol(reply.word[1]);
    snprintf(answer.notice, sizeof answer.notice, "%s", reply.word[2]);
  }
  free_message(&reply);
  notify_caller(call, &answer);
  return answer.value;
}

void notify_recorder(const char *words, size_t size) {
  send_words_on(recorder, words, size, NULL, 0, MSG_DONTWAIT);
}

// linkat fails with EXDEV across mounts, so the file is named from the host's root. No sandbox can
// plant a symbolic link on that path while the names are locked.
bool save_by_link(const char *path, long *saved) {
  char name[24];
  snprintf(name, sizeof name, "%ld", last_saved + 2);
  if (store < 0 || linkat(host_root, path + 1, store, name, 0) < 0) {
    return false;
  }
  *saved = last_saved += 2;
  return true;
}

void drop_saved(const struct call *call, long saved) {
  char name[24];
  snprintf(name, sizeof name, "%ld", saved);
  if (saved > 0) {
    ask_recorder(call, "drop", name, "", &saved);
  }
}

void touch_log(void) { futimens(log_file, NULL); }
