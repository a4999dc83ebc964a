#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fail(const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (char *at = text; *at != 0; at++) {
    *at = *at >= ' ' && *at <= '~' ? *at : '?';
  }
  fprintf(stderr, "berm: %s\n", text);
  exit(125);
}
