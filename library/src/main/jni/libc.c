// The native half of dev.berm.sys.Native, through which Java calls the C library.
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

// The JDK has no public way to make a channel from a descriptor. This is the constructor that its
// own accept() uses. Where a step fails, an exception is pending and the result is ignored.
NATIVE(jobject, adopt)
(JNIEnv *env, UNUSED jclass type, jint fd, jobject provider, jobject family, jobject peer) {
  jclass descriptors = (*env)->FindClass(env, "java/io/FileDescriptor");
  jmethodID wrap = descriptors ? (*env)->GetMethodID(env, descriptors, "<init>", "(I)V") : NULL;
  jobject descriptor = wrap ? (*env)->NewObject(env, descriptors, wrap, fd) : NULL;
  jclass channels = descriptor ? (*env)->FindClass(env, "sun/nio/ch/SocketChannelImpl") : NULL;
  const char *signature = "(Ljava/nio/channels/spi/SelectorProvider;Ljava/net/ProtocolFamily;"
                          "Ljava/io/FileDescriptor;Ljava/net/SocketAddress;)V";
  jmethodID make = channels ? (*env)->GetMethodID(env, channels, "<init>", signature) : NULL;
  return make ? (*env)->NewObject(env, channels, make, provider, family, descriptor, peer) : NULL;
}
