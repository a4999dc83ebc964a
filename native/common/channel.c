#include "channel.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef MSG_CMSG_CLOEXEC
#define MSG_CMSG_CLOEXEC 0 // macOS, where berm-init sees to that before it runs a program
#endif

enum { MAX_MESSAGE = 16 << 20 };

union rights {
  struct cmsghdr header;
  char space[CMSG_SPACE(MAX_FDS * sizeof(int))];
};

static const char *failed_step = "";
static int failed_errno;

bool check(long result, const char *step) {
  if (result < 0) {
    failed_step = step;
    failed_errno = errno;
  }
  return result >= 0;
}

int checked(long fd, const char *step) { return check(fd, step) ? (int)fd : -1; }

void answer(bool ok) { answer_with_fds(ok, NULL, 0); }

void answer_with_fds(bool ok, const int *fd, size_t fds) {
  if (ok) {
    send_reply("ok", 0, "", fd, fds);
  } else {
    send_reply("error", failed_errno, failed_step, NULL, 0);
  }
}

bool send_words(const char *text, size_t size, const int *fd, size_t fds, int flags) {
  return send_words_on(CHANNEL_FD, text, size, fd, fds, flags);
}

bool send_words_on(int channel, const char *text, size_t size, const int *fd, size_t fds,
                   int flags) {
  uint32_t length = (uint32_t)size;
  struct iovec parts[] = {{&length, sizeof length}, {(char *)text, size}};
  union rights rights = {0};
  struct msghdr header = {.msg_iov = parts, .msg_iovlen = 2};
  if (fds > 0) {
    header.msg_control = &rights;
    header.msg_controllen = (socklen_t)CMSG_SPACE(fds * sizeof(int));
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    rights.header.cmsg_len = (socklen_t)CMSG_LEN(fds * sizeof(int));
    memcpy(CMSG_DATA(&rights.header), fd, fds * sizeof(int));
  }
  return sendmsg(channel, &header, MSG_NOSIGNAL | flags) == (ssize_t)(sizeof length + size);
}

void send_reply(const char *name, long value, const char *detail, const int *fd, size_t fds) {
  char text[256];
  int length = snprintf(text, sizeof text, "%.32s%c%ld%c%.128s", name, 0, value, 0, detail) + 1;
  // MSG_DONTWAIT, because a command could fill the channel with stop events while the supervisor is
  // suspended. A blocked send would keep init from enforcing its limits.
  send_words(text, (size_t)length, fd, fds, MSG_DONTWAIT);
}

static bool split(struct message *message, size_t length) {
  for (size_t i = 0; i < length; i++) {
    message->words += message->text[i] == 0;
  }
  message->word = calloc(message->words + 1, sizeof(char *));
  if (message->word == NULL) {
    return false;
  }
  char *next = message->text;
  for (size_t i = 0; i < message->words; i++, next += strlen(next) + 1) {
    message->word[i] = next;
  }
  return message->words > 0;
}

bool receive_on(int channel, struct message *message) {
  uint32_t length;
  struct iovec part = {&length, sizeof length};
  union rights rights = {0};
  struct msghdr header = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
  if (recvmsg(channel, &header, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof length || length == 0 ||
      length > MAX_MESSAGE) {
    return false;
  }
  if (header.msg_controllen > 0) {
    message->fds = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(message->fd, CMSG_DATA(&rights.header), message->fds * sizeof(int));
  }
  message->text = malloc(length);
  if (message->text == NULL) {
    return false;
  }
  for (size_t done = 0; done < length;) {
    ssize_t count = read(channel, message->text + done, length - done);
    if (count <= 0) {
      return false;
    }
    done += (size_t)count;
  }
  return split(message, length);
}

static const struct handler *find_handler(const struct handler *handlers, const char *name) {
  for (; handlers != NULL && handlers->name != NULL; handlers++) {
    if (strcmp(handlers->name, name) == 0) {
      return handlers;
    }
  }
  return NULL;
}

bool serve(const struct handler *handlers) { return serve_with(NULL, handlers); }

bool serve_with(const struct handler *overrides, const struct handler *handlers) {
  struct message message = {0};
  bool open = receive_on(CHANNEL_FD, &message);
  if (open) {
    const struct handler *handler = find_handler(overrides, message.word[0]);
    handler = handler != NULL ? handler : find_handler(handlers, message.word[0]);
    if (handler != NULL && message.words >= handler->words && message.fds >= handler->fds) {
      handler->run(&message);
    } else {
      send_reply("error", EPROTO, "read the request", NULL, 0);
    }
  }
  free_message(&message);
  return open;
}

void free_message(struct message *message) {
  for (size_t i = 0; i < message->fds; i++) {
    close(message->fd[i]);
  }
  free(message->word);
  free(message->text);
}

int take_fd(struct message *message, size_t index) {
  int fd = message->fd[index];
  message->fd[index] = -1;
  return fd;
}

unsigned long long number(const char *word) { return strtoull(word, NULL, 10); }
