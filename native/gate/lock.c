#include "lock.h"

#include <pthread.h>
#include <sys/file.h>

// The threads share one open file, and so one flock: the first takes it and the last lets it go.
static pthread_rwlock_t among_threads = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
static int among_runs = -1, holders;
static _Thread_local bool holding;

void set_lock_file(int file) { among_runs = file; }

void lock_names(bool exclusive) {
  (void)(exclusive ? pthread_rwlock_wrlock(&among_threads) : pthread_rwlock_rdlock(&among_threads));
  pthread_mutex_lock(&counting);
  if (holders++ == 0) {
    flock(among_runs, exclusive ? LOCK_EX : LOCK_SH);
  }
  pthread_mutex_unlock(&counting);
  holding = true;
}

void unlock_names(void) {
  if (holding) {
    holding = false;
    pthread_mutex_lock(&counting);
    if (--holders == 0) {
      flock(among_runs, LOCK_UN);
    }
    pthread_mutex_unlock(&counting);
    pthread_rwlock_unlock(&among_threads);
  }
}
