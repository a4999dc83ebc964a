// The connection to the supervisor, which GateChannel.java serves. One thread asks at a
// time. A question is a message, LOCKED SIZE and then its words, followed by SIZE bytes of content.
// An answer is VERDICT VALUE SIZE NOTICE and any new table, followed by its content in the same
// way. A SIZE of -1 stands for none.
#pragma once

#include "common/seccomp_notify.h"

#include <limits.h>

enum { MAX_CONTENT = 64 << 20 };

enum verdict {
  DONE,  // the value is the call's errno, or zero
  PASS,  // the gate makes the call
  WATCH, // the same, and it asks again when the file is closed
  LOCK,  // the gate asks again, with the names locked
  STAGE, // the file's content goes to the supervisor; the value is the mode of the version that it
         // has
};

struct question {
  char text[5 * PATH_MAX];
  size_t size;
};

struct answer {
  enum verdict verdict;
  int value;
  int content; // a file in memory, which the asker closes, or -1
  char notice[1024];
};

void set_supervisor_socket(int socket);
void lock_supervisor(void);
void unlock_supervisor(void);

void begin_question(struct question *question, const char *operation, const char *path);
void add_word(struct question *question, const char *word);
void add_prefix(struct question *question, const char *word, size_t length);
void add_number(struct question *question, unsigned long long number);

// Without a supervisor, the answer is EIO.
struct answer ask_supervisor(const struct question *question, bool locked);
// For a thread that does not have the names locked.
struct answer ask_supervisor_with_content(const struct question *question, const char *content,
                                          size_t size);

// A copy of the caller's standard error, or a negative number.
int get_caller_stderr(const struct call *call);

// Writes an answer's notice there, and returns the outcome for the call that it is about.
int write_notice(int errors, const struct answer *answer);
int notify_caller(const struct call *call, const struct answer *answer);
