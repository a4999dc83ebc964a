// Continues intercepted calls that Java has already found to be of no interest. A compiler opens
// the same headers thousands of times, and each return to Java would cost more than the call. This
// only speeds up tracing, and enforces nothing.
#include "common/fnv.h"

#include <errno.h>
#include <jni.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))
#define NATIVE(result, name) JNIEXPORT result JNICALL Java_dev_berm_core_os_Native_##name

enum { CALLS = 512, SLOTS = 1 << 15, LONGEST = 256, PAGE = 4096 };

#define SET_FLAGS 0x40082104 // of the listener; the only flag is SYNC_WAKE_UP

struct trace_cache {
  bool hurried, apart; // see tune_wakeups
  struct {
    bool known;
    uint8_t path;    // which argument that is
    uint32_t unless; // bits of the argument after it
  } call[CALLS];
  size_t used;
  uint64_t path[SLOTS]; // hashes, or zero
};

// The slot that holds a path, or the free one for it.
static uint64_t *find(struct trace_cache *all, const char *path, uint64_t *hash) {
  *hash = fnv(FNV_START, path, strlen(path));
  size_t slot = (*hash >> 32) % SLOTS;
  *hash |= 1;
  while (all->path[slot] != 0 && all->path[slot] != *hash) {
    slot = (slot + 1) % SLOTS;
  }
  return &all->path[slot];
}

static bool may_pass(struct trace_cache *all, const struct seccomp_notif *notice) {
  size_t number = (size_t)notice->data.nr;
  if (all == NULL || number >= CALLS || !all->call[number].known ||
      (notice->data.args[all->call[number].path + 1] & all->call[number].unless) != 0) {
    return false;
  }
  uint64_t address = notice->data.args[all->call[number].path], hash;
  char path[LONGEST];
  size_t size = PAGE - address % PAGE < LONGEST ? PAGE - address % PAGE : LONGEST;
  struct iovec here = {path, size}, there = {(void *)address, size};
  return process_vm_readv((pid_t)notice->pid, &here, 1, &there, 1, 0) == (ssize_t)size &&
         memchr(path, 0, size) != NULL && *find(all, path, &hash) != 0;
}

// From Linux 6.12, a thread with a short time slice runs as soon as it wakes.
static void shorten_time_slice(void) {
  struct {
    uint32_t size, policy;
    uint64_t flags, priorities, runtime, deadline, period;
  } own = {0};
  if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) == 0 && own.policy == 0) {
    own.runtime = 100000; // nanoseconds, the least there is
    syscall(SYS_sched_setattr, 0, &own, 0);
  }
}

// SYNC_WAKE_UP keeps a lone caller and this thread on one CPU, which is fastest. If another call is
// already queued, its caller ran on another CPU, which would idle if the caller were woken here.
static void tune_wakeups(struct trace_cache *all, int listener) {
  if (!all->hurried) {
    all->hurried = true;
    shorten_time_slice();
  }
  struct pollfd next = {.fd = listener, .events = POLLIN};
  bool waiting = poll(&next, 1, 0) > 0;
  if (waiting != all->apart) {
    all->apart = waiting;
    ioctl(listener, SET_FLAGS, waiting ? 0L : 1L);
  }
}

NATIVE(jint, shortcutsSize)(UNUSED JNIEnv *env, UNUSED jclass type) {
  return sizeof(struct trace_cache);
}

NATIVE(void, addShortcut)
(UNUSED JNIEnv *env, UNUSED jclass type, jlong table, jint number, jint argument, jint unless,
 jlong path) {
  struct trace_cache *all = (struct trace_cache *)table;
  if (number < 0 || number >= CALLS || argument < 0 || argument > 4) {
    return;
  }
  if (all->used == SLOTS / 2) {
    memset(all->path, 0, sizeof all->path);
    all->used = 0;
  }
  all->call[number].known = true;
  all->call[number].path = (uint8_t)argument;
  all->call[number].unless = (uint32_t)unless;
  uint64_t hash, *slot = find(all, (const char *)path, &hash);
  all->used += *slot == 0;
  *slot = hash;
}

NATIVE(jint, receiveCall)
(UNUSED JNIEnv *env, UNUSED jclass type, jint listener, jlong table, jlong into,
 jboolean poll_first) {
  struct seccomp_notif *notice = (struct seccomp_notif *)into;
  for (;;) {
    memset(notice, 0, sizeof *notice);
    if (table != 0 && !poll_first) {
      tune_wakeups((struct trace_cache *)table, listener);
    }
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, notice) < 0) {
      return -errno;
    }
    if (!may_pass((struct trace_cache *)table, notice)) {
      return 0;
    }
    struct seccomp_notif_resp answer = {.id = notice->id,
                                        .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    struct pollfd next = {.fd = listener, .events = POLLIN};
    if (poll_first && (poll(&next, 1, -1) < 0 || next.revents != POLLIN)) {
      return -EINTR;
    }
  }
}
