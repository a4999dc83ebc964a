// Sha256.java says why the JDK's will not do.
#include "common/sha256.h"

#include <jni.h>

JNIEXPORT void JNICALL Java_dev_berm_core_os_Native_sha256(JNIEnv *env, jclass type,
                                                           jbyteArray content, jbyteArray result) {
  (void)type;
  jsize length = (*env)->GetArrayLength(env, content);
  uint8_t *bytes = (*env)->GetPrimitiveArrayCritical(env, content, NULL);
  if (bytes != NULL) { // otherwise an OutOfMemoryError is pending
    uint8_t hash[32];
    sha256(bytes, (size_t)length, hash);
    (*env)->ReleasePrimitiveArrayCritical(env, content, bytes, JNI_ABORT);
    (*env)->SetByteArrayRegion(env, result, 0, 32, (jbyte *)hash);
  }
}
