// The control channel to the supervisor. A message is a 32-bit length, then that many bytes of
// NUL-terminated words. Descriptors are sent with the length, as SCM_RIGHTS. ControlChannel.java is
// the other end.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CHANNEL_FD = 3, MAX_FDS = 16 };

struct message {
  char *text;
  char **word; // ends with NULL, so that a tail of it serves as argv
  size_t words;
  int fd[MAX_FDS];
  size_t fds;
};

struct handler {
  const char *name;
  size_t words; // the least it needs, counting the name
  size_t fds;
  void (*run)(struct message *);
};

// Reads one request and runs its handler. Returns false once the supervisor is gone.
bool serve(const struct handler *handlers);
// The same, but looks in `overrides` first, which may be NULL.
bool serve_with(const struct handler *overrides, const struct handler *handlers);

// Takes a descriptor out of a message, which would otherwise close it.
int take_fd(struct message *message, size_t index);

unsigned long long number(const char *word);

// Sends words that each end with NUL. The flags are those of sendmsg.
bool send_words(const char *text, size_t size, const int *fd, size_t fds, int flags);

// For a channel other than CHANNEL_FD.
bool send_words_on(int channel, const char *text, size_t size, const int *fd, size_t fds,
                   int flags);
bool receive_on(int channel, struct message *message);
void free_message(struct message *message);

void send_reply(const char *name, long value, const char *detail, const int *fd, size_t fds);

// Answers "ok", or "error" with errno and the step last passed to check().
void answer(bool ok);
// The same, with descriptors after a success.
void answer_with_fds(bool ok, const int *fd, size_t fds);

// Returns whether a system call succeeded, and remembers the step and errno if it did not.
bool check(long result, const char *step);

// The same for a call that returns a descriptor, which it passes through.
int checked(long fd, const char *step);
