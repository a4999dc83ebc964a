#include "workers.h"

#include "common/fd.h"
#include "common/process.h"
#include "nodes.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IDLE = 4, MAX_PAUSE_MILLISECONDS = 20 };

// The kernel fills in the header before it can send a FUSE_INTERRUPT for it, or any later request.
// So another thread finds the request there even if this one has not yet returned from read.
struct worker {
  struct worker *next;
  _Atomic uint64_t interrupted;
  union {
    struct fuse_in_header header;
    char in[MAX_DATA + FUSE_MIN_READ_BUFFER];
  };
  _Alignas(uint64_t) char out[MAX_DATA];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct worker *workers;
static _Thread_local struct worker *self;
static atomic_int idle;

static uint64_t current_request(const struct worker *worker) {
  return __atomic_load_n(&worker->header.unique, __ATOMIC_ACQUIRE);
}

int interrupt(struct request *request) {
  const struct fuse_interrupt_in *in = request->in;
  pthread_mutex_lock(&mutex);
  for (struct worker *worker = workers; worker != NULL; worker = worker->next) {
    if (current_request(worker) == in->unique) {
      worker->interrupted = in->unique;
    }
  }
  pthread_mutex_unlock(&mutex);
  return 0;
}

static bool is_releasing_before(uint64_t unique) {
  bool found = false;
  pthread_mutex_lock(&mutex);
  for (struct worker *worker = workers; worker != NULL && !found; worker = worker->next) {
    uint64_t current = current_request(worker);
    found = current != 0 && current < unique &&
            __atomic_load_n(&worker->header.opcode, __ATOMIC_RELAXED) == FUSE_RELEASE;
  }
  pthread_mutex_unlock(&mutex);
  return found;
}

void await_releases(void) {
  while (is_releasing_before(self->header.unique)) {
    usleep(100);
  }
}

static void *work(void *worker);

bool ensure_idle_worker(void) {
  if (idle > 0) {
    return true;
  }
  struct worker *worker = calloc(1, sizeof *worker);
  idle++;
  if (worker == NULL || !start_thread(work, worker)) {
    idle--;
    free(worker);
    return false;
  }
  return true;
}

int pause_request(const struct request *request, unsigned attempt) {
  if (!ensure_idle_worker()) {
    return ENOLCK;
  }
  usleep(1000 * (attempt < MAX_PAUSE_MILLISECONDS ? attempt + 1 : MAX_PAUSE_MILLISECONDS));
  return self->interrupted == request->header->unique ? EINTR : 0;
}

static _Noreturn void fail(const char *action) {
  fprintf(stderr, "berm: cannot %s for the containers' files: %m\n", action);
  _exit(1);
}

static void receive(void) {
  ssize_t size;
  do { // ENOENT means that the request was interrupted
    size = read(STDIN_FILENO, self->in, sizeof self->in - 1);
  } while (size < 0 && (errno == EINTR || errno == ENOENT));
  if (size < 0 && (errno == ENODEV || errno == ECONNABORTED)) {
    _exit(0); // unmounted
  }
  if (size < (ssize_t)sizeof self->header || size != self->header.len) {
    errno = size < 0 ? errno : EPROTO;
    fail("read a FUSE request");
  }
  self->in[size] = 0;
}

static void *work(void *worker) {
  if (unshare(CLONE_FS) < 0) { // each thread takes on its caller's umask
    fail("start a thread");
  }
  self = worker;
  pthread_mutex_lock(&mutex);
  self->next = workers;
  workers = self;
  pthread_mutex_unlock(&mutex);
  do {
    receive();
    idle--;
    ensure_idle_worker();
    answer_request(&self->header, self->out);
    __atomic_store_n(&self->header.unique, 0, __ATOMIC_RELEASE);
  } while (idle < MAX_IDLE && ++idle);
  pthread_mutex_lock(&mutex);
  struct worker **link = &workers;
  while (*link != self) {
    link = &(*link)->next;
  }
  *link = self->next;
  pthread_mutex_unlock(&mutex);
  free(self);
  return NULL;
}

int main(void) {
  signal(SIGTERM, SIG_IGN); // a timeout sends it to every command, before the containers stop
  raise_fd_limit();
  if (!open_root()) {
    fail("open /");
  }
  if (!ensure_idle_worker()) { // it blocks SIGXFSZ, so a write past RLIMIT_FSIZE only fails
    fail("start a thread");
  }
  for (;;) { // the gate reads /proc/self of a process, which is empty once its main thread ends
    pause();
  }
}
