// The native half of dev.berm.core.os.Native, through which Java calls the C library.
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef BERM_MACOS
#include "macos/common/errors.h"
#include "macos/jni/adapters.h"
#else
#include <fcntl.h>
#include <linux/openat2.h>

#define find_adapter(name) dlsym(RTLD_DEFAULT, name)
#define linux_error(own) (own)
#define own_error(linuxs) (linuxs)
#endif

#define UNUSED __attribute__((unused))
#define NATIVE(result, name) JNIEXPORT result JNICALL Java_dev_berm_core_os_Native_##name

enum { PATH_SIZE = 4096 };

typedef long (*function)(long, long, long, long, long, long);

NATIVE(jlong, find)(UNUSED JNIEnv *env, UNUSED jclass type, jlong name) {
  return (jlong)find_adapter((const char *)name);
}

NATIVE(jlong, call)
(UNUSED JNIEnv *env, UNUSED jclass type, jlong address, jboolean wide, jlong a, jlong b, jlong c,
 jlong d, jlong e, jlong f) {
  long result = ((function)address)(a, b, c, d, e, f);
  result = wide ? result : (int)result;
  return result == -1 ? -linux_error(errno) : result;
}

NATIVE(jlong, allocate)(JNIEnv *env, UNUSED jclass type, jint size, jbyteArray content) {
  jbyte *block = calloc(1, (size_t)size + 1);
  if (block != NULL) {
    (*env)->GetByteArrayRegion(env, content, 0, (*env)->GetArrayLength(env, content), block);
  }
  return (jlong)block;
}

NATIVE(jlong, allocateLongs)(JNIEnv *env, UNUSED jclass type, jlongArray content) {
  jsize count = (*env)->GetArrayLength(env, content);
  jlong *block = calloc((size_t)count + 1, sizeof *block);
  if (block != NULL) {
    (*env)->GetLongArrayRegion(env, content, 0, count, block);
  }
  return (jlong)block;
}

NATIVE(void, copy)(JNIEnv *env, UNUSED jclass type, jlong from, jbyteArray to, jint at, jint size) {
  (*env)->SetByteArrayRegion(env, to, at, size, (const jbyte *)from);
}

NATIVE(void, free)(UNUSED JNIEnv *env, UNUSED jclass type, jlong address) { free((void *)address); }

NATIVE(jobject, view)(JNIEnv *env, UNUSED jclass type, jlong address, jint size) {
  return (*env)->NewDirectByteBuffer(env, (void *)address, size);
}

// Returns false for a path that the kernel would refuse as too long.
static bool take_path(JNIEnv *env, jbyteArray given, char path[static PATH_SIZE]) {
  jsize length = (*env)->GetArrayLength(env, given);
  if (length < PATH_SIZE) {
    (*env)->GetByteArrayRegion(env, given, 0, length, (jbyte *)path);
    path[length] = 0;
  }
  return length < PATH_SIZE;
}

NATIVE(jboolean, statx)
(JNIEnv *env, UNUSED jclass type, jlong address, jint folder, jbyteArray given, jint flags,
 jlongArray out) {
  char path[PATH_SIZE];
  jlong result[32];
  bool found = take_path(env, given, path);
  while (found && (int)((function)address)(folder, (long)path, flags, 0xfff, (long)result, 0) < 0) {
    found = errno == EINTR;
  }
  if (found) {
    (*env)->SetLongArrayRegion(env, out, 0, (*env)->GetArrayLength(env, out), result);
  }
  return found;
}

NATIVE(jboolean, mayPassLink)(JNIEnv *env, UNUSED jclass type, jbyteArray given) {
  char path[PATH_SIZE], target;
  if (!take_path(env, given, path)) {
    return true;
  }
#ifndef BERM_MACOS
  struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  int fd = (int)syscall(437 /* openat2 */, AT_FDCWD, path, &how, sizeof how);
  if (fd >= 0 ? close(fd) == 0 : errno == ENOENT) {
    return false;
  }
#endif
  for (char *end = path; end != NULL;) {
    if ((end = strchr(end + 1, '/')) != NULL) {
      *end = 0;
    }
    if (readlink(path, &target, 1) >= 0) {
      return true;
    } else if (errno != EINVAL) {
      return errno == EINTR; // otherwise, nothing beneath it can be reached either
    } else if (end != NULL) {
      *end = '/';
    }
  }
  return false;
}

static int signal_pipe = -1;

static void pass_signal(int number) {
  int before = errno;
  (void)!write(signal_pipe, &(char){(char)number}, 1);
  errno = before;
}

NATIVE(void, relaySignal)(UNUSED JNIEnv *env, UNUSED jclass type, jint number, jint pipe) {
  struct sigaction before, wanted = {.sa_handler = pass_signal, .sa_flags = SA_RESTART};
  signal_pipe = pipe;
  // Under nohup, or in a shell's background, the user has chosen to ignore these.
  if (sigaction(number, NULL, &before) == 0 &&
      (before.sa_handler != SIG_IGN ||
       (number != SIGHUP && number != SIGINT && number != SIGTERM))) {
    sigaction(number, &wanted, NULL);
  }
}

NATIVE(jstring, describe)(JNIEnv *env, UNUSED jclass type, jint error) {
  return (*env)->NewStringUTF(env, strerror(own_error(error)));
}
