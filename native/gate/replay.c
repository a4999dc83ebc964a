#include "replay.h"

#include "common/fnv.h"
#include "gate.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 1024 };

// A thread's call that is being made, or whose success did not reach it.
static struct attempt {
  pid_t thread;
  bool running, missed;
  uint64_t digest;
  int result;
} attempts[MAX_ATTEMPTS];
static size_t used, next_to_drop;
static bool interruptible;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;

void detect_interruptible_calls(void) { interruptible = calls_are_interruptible(); }

// Hashes the parsed call, because unused registers may differ when a program retries it.
static uint64_t digest_of(const struct file_call *request) {
  enum operation operation = request->operation;
  uint64_t numbers[] = {operation,
                        (uint64_t)request->flags,
                        (uint64_t)request->target.start,
                        has_source(request) ? (uint64_t)request->source.start : 0,
                        operation >= TRUNCATE ? request->value[0] : 0,
                        operation == SET_OWNER ? request->value[1] : 0};
  uint64_t hash = fnv(FNV_START, numbers, sizeof numbers);
  hash = fnv(hash, request->times, operation == SET_TIMES ? sizeof request->times : 0);
  hash = fnv(hash, request->target.text, strlen(request->target.text) + 1);
  return fnv(hash, request->source.text, strlen(request->source.text));
}

// A killed thread never collects its result, so a full table drops uncollected ones.
static struct attempt *attempt_of(pid_t thread) {
  struct attempt *vacant = NULL;
  for (struct attempt *attempt = attempts; attempt < attempts + used; attempt++) {
    if (!attempt->running && !attempt->missed) {
      vacant = attempt;
    } else if (attempt->thread == thread) {
      return attempt;
    }
  }
  vacant = vacant == NULL && used < MAX_ATTEMPTS ? &attempts[used++] : vacant;
  for (size_t i = 0; vacant == NULL && i < MAX_ATTEMPTS; i++) {
    struct attempt *old = &attempts[next_to_drop++ % MAX_ATTEMPTS];
    vacant = old->running ? NULL : old;
  }
  if (vacant != NULL) {
    *vacant = (struct attempt){.thread = thread};
  }
  return vacant;
}

// Waits for the thread's earlier attempt. Returns NULL if this one is interrupted meanwhile.
static struct attempt *begin_attempt(const struct call *call) {
  pthread_mutex_lock(&mutex);
  struct attempt *attempt;
  while ((attempt = attempt_of(call->thread)) != NULL && attempt->running && is_pending(call)) {
    start_successor();
    pthread_cond_broadcast(&ended); // the attempts before this one can stop waiting
    pthread_cond_wait(&ended, &mutex);
  }
  if (attempt != NULL && (attempt->running || !is_pending(call))) {
    attempt = NULL;
  } else if (attempt != NULL) {
    attempt->running = true;
  }
  pthread_mutex_unlock(&mutex);
  return attempt;
}

int make_once(struct file_call *request, int (*make)(struct file_call *)) {
  request->result = 0;
  struct attempt *attempt = interruptible ? begin_attempt(request->call) : NULL;
  if (interruptible && attempt == NULL) {
    return EINTR;
  }
  uint64_t digest = attempt == NULL ? 0 : digest_of(request);
  bool replays = attempt != NULL && attempt->missed && attempt->digest == digest;
  int outcome = replays ? 0 : make(request), result = replays ? attempt->result : request->result;
  bool missed = outcome == 0 && !return_number(request->call, result);
  if (attempt != NULL) {
    pthread_mutex_lock(&mutex);
    *attempt = (struct attempt){attempt->thread, false, missed, digest, result};
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&mutex);
  }
  return outcome == 0 ? ANSWERED : outcome;
}
