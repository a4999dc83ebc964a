// The native half of dev.berm.sys.Native: it calls any function of the C library, and nothing else.
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define NATIVE(result, name) JNIEXPORT result JNICALL Java_dev_berm_sys_Native_##name

typedef long (*function)(long, long, long, long, long, long);

NATIVE(jlong, find)(UNUSED JNIEnv *env, UNUSED jclass type, jlong name) {
  return (jlong)dlsym(RTLD_DEFAULT, (const char *)name);
}

NATIVE(jlong, call)
(UNUSED JNIEnv *env, UNUSED jclass type, jlong address, jboolean wide, jlong a, jlong b, jlong c,
 jlong d, jlong e, jlong f) {
  long result = ((function)address)(a, b, c, d, e, f);
  result = wide ? result : (int)result;
  return result == -1 ? -errno : result;
}

NATIVE(jlong, allocate)(JNIEnv *env, UNUSED jclass type, jint size, jbyteArray content) {
  jbyte *block = calloc(1, (size_t)size + 1);
  if (block != NULL) {
    (*env)->GetByteArrayRegion(env, content, 0, (*env)->GetArrayLength(env, content), block);
  }
  return (jlong)block;
}

NATIVE(void, free)(UNUSED JNIEnv *env, UNUSED jclass type, jlong address) { free((void *)address); }

NATIVE(jobject, view)(JNIEnv *env, UNUSED jclass type, jlong address, jint size) {
  return (*env)->NewDirectByteBuffer(env, (void *)address, size);
}

NATIVE(jstring, describe)(JNIEnv *env, UNUSED jclass type, jint error) {
  return (*env)->NewStringUTF(env, strerror(error));
}
