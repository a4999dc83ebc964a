#include "supervisor.h"

#include "common/fd.h"
#include "lock.h"
#include "table.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <termios.h>

enum { MAX_ERRNO = 255 };
static const char *const VERDICT_NAME[] = {"done", "pass", "watch", "lock", "stage"};
static const struct answer FAILURE = {DONE, EIO, -1, ""};

static int supervisor = -1;
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;

void set_supervisor_socket(int socket) { supervisor = socket; }

void lock_supervisor(void) { pthread_mutex_lock(&asking); }

void unlock_supervisor(void) { pthread_mutex_unlock(&asking); }

void add_prefix(struct question *question, const char *word, size_t length) {
  if (length <
      sizeof question->text - question->size) { // the supervisor refuses one that is cut short
    *(char *)mempcpy(question->text + question->size, word, length) = 0;
    question->size += length + 1;
  }
}

void add_word(struct question *question, const char *word) {
  add_prefix(question, word, strlen(word));
}

void add_number(struct question *question, unsigned long long number) {
  char word[24];
  snprintf(word, sizeof word, "%llu", number);
  add_word(question, word);
}

void begin_question(struct question *question, const char *operation, const char *path) {
  question->size = 0;
  add_word(question, operation);
  add_word(question, path);
}

static bool send_question(const struct question *question, bool locked, const char *content,
                          size_t size) {
  char text[sizeof question->text + 32];
  int length = sprintf(text, "%d%c%ld", locked, 0, content == NULL ? -1 : (long)size) + 1;
  memcpy(text + length, question->text, question->size);
  bool ok = send_words_on(supervisor, text, (size_t)length + question->size, NULL, 0, 0);
  for (size_t done = 0; ok && done < size;) {
    ssize_t count = send(supervisor, content + done, size - done, MSG_NOSIGNAL);
    ok = count > 0;
    done += (size_t)count;
  }
  return ok;
}

static int receive_content(size_t size) {
  int file = memfd_create("staged", MFD_CLOEXEC);
  char part[1 << 16];
  while (file >= 0 && size > 0) {
    ssize_t count = read(supervisor, part, size < sizeof part ? size : sizeof part);
    if (count <= 0 || write(file, part, (size_t)count) != count) {
      close(file);
      return -1;
    }
    size -= (size_t)count;
  }
  return file;
}

static bool read_answer(const struct message *reply, struct answer *answer) {
  if (reply->words < 4 || (reply->words > 4 && !replace_table(reply->word + 4, reply->words - 4))) {
    return false;
  }
  while (answer->verdict <= STAGE && strcmp(VERDICT_NAME[answer->verdict], reply->word[0]) != 0) {
    answer->verdict++;
  }
  answer->value = atoi(reply->word[1]);
  snprintf(answer->notice, sizeof answer->notice, "%s", reply->word[3]);
  long size = atol(reply->word[2]);
  return answer->verdict <= STAGE && answer->value >= 0 &&
         (answer->verdict == STAGE ? size <= MAX_CONTENT
                                   : size < 0 && answer->value <= MAX_ERRNO) &&
         (size < 0 || (answer->content = receive_content((size_t)size)) >= 0);
}

static struct answer ask(const struct question *question, bool locked, const char *content,
                         size_t size) {
  struct message reply = {0};
  struct answer answer = FAILURE;
  bool ok = send_question(question, locked, content, size) && receive_on(supervisor, &reply) &&
            read_answer(&reply, &answer);
  free_message(&reply);
  if (!ok) {
    shutdown(supervisor, SHUT_RDWR); // or a later question could get this one's answer
  }
  return ok ? answer : FAILURE;
}

struct answer ask_supervisor(const struct question *question, bool locked) {
  return ask(question, locked, NULL, 0);
}

struct answer ask_supervisor_with_content(const struct question *question, const char *content,
                                          size_t size) {
  struct answer answer = ask(question, false, content, size);
  if (answer.verdict == LOCK) {
    lock_names(true);
    answer = ask(question, true, content, size);
    unlock_names();
  }
  close_fd(&answer.content);
  return answer;
}

// Docker's seccomp filter denies pidfd_getfd. Only a pipe or a device is reopened through /proc:
// reopening a regular file could give more access than the caller has.
static int reopen_caller_stderr(const struct call *call) {
  SCOPED int stream = open_descriptor(call, STDERR_FILENO);
  struct stat status;
  return fstat(stream, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
             ? open(fd_path(stream).text, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
             : -1;
}

int get_caller_stderr(const struct call *call) {
  int errors = copy_caller_fd(call, STDERR_FILENO);
  return errors == -EPERM || errors == -ENOSYS ? reopen_caller_stderr(call) : errors;
}

// A terminal in raw mode belongs to a full-screen agent. A line there would garble the screen and
// never reach the model, so the call fails instead.
int write_notice(int errors, const struct answer *answer) {
  struct termios modes;
  struct pollfd room = {errors, POLLOUT, 0};
  if (answer->notice[0] == 0 || errors < 0) {
    return answer->value;
  }
  if (tcgetattr(errors, &modes) == 0 && !(modes.c_lflag & ICANON)) {
    return answer->value == 0 ? EACCES : answer->value;
  }
  if (poll(&room, 1, 0) == 1 && room.revents == POLLOUT) {
    dprintf(errors, "berm: %s\n", answer->notice);
  }
  return answer->value;
}

int notify_caller(const struct call *call, const struct answer *answer) {
  SCOPED int errors = answer->notice[0] == 0 ? -1 : get_caller_stderr(call);
  return write_notice(errors, answer);
}
