// The JVM's way to the filter of a terminal's output.

#include "common/escapes.h"

#include <jni.h>

enum { PIECE = 4096 };

JNIEXPORT jint JNICALL Java_dev_berm_core_os_Native_filterEscapes(JNIEnv *env, jclass type,
                                                                  jbyteArray state, jbyteArray text,
                                                                  jint count, jbyteArray result) {
  (void)type;
  struct escapes filter;
  char in[PIECE], out[FILTERED_SIZE(PIECE)];
  jint size = 0;
  (*env)->GetByteArrayRegion(env, state, 0, sizeof filter, (jbyte *)&filter);
  for (jint at = 0; at < count; at += PIECE) {
    jint length = count - at < PIECE ? count - at : PIECE;
    (*env)->GetByteArrayRegion(env, text, at, length, (jbyte *)in);
    jint kept = (jint)filter_escapes(&filter, in, (size_t)length, out);
    (*env)->SetByteArrayRegion(env, result, size, kept, (jbyte *)out);
    size += kept;
  }
  (*env)->SetByteArrayRegion(env, state, 0, sizeof filter, (jbyte *)&filter);
  return size;
}
