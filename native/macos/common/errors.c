#include "errors.h"

#include <errno.h>
#include <stddef.h>

enum { LAST_COMMON = 34, UNSHARED = 1000 };

static const struct {
  int own, linuxs;
} ERRORS[] = {
    {EAGAIN, 11},        {EDEADLK, 35},       {ENAMETOOLONG, 36}, {ENOSYS, 38},
    {ENOTEMPTY, 39},     {ELOOP, 40},         {ENOTSOCK, 88},     {EMSGSIZE, 90},
    {ENOTSUP, 95},       {EAFNOSUPPORT, 97},  {EADDRINUSE, 98},   {EADDRNOTAVAIL, 99},
    {ENETUNREACH, 101},  {ECONNRESET, 104},   {ENOTCONN, 107},    {ETIMEDOUT, 110},
    {ECONNREFUSED, 111}, {EHOSTUNREACH, 113}, {EINPROGRESS, 115}, {EDQUOT, 122},
};

int linux_error(int own) {
  for (size_t i = 0; i < sizeof ERRORS / sizeof *ERRORS; i++) {
    if (ERRORS[i].own == own) {
      return ERRORS[i].linuxs;
    }
  }
  return own <= LAST_COMMON ? own : UNSHARED + own;
}

int own_error(int linuxs) {
  for (size_t i = 0; i < sizeof ERRORS / sizeof *ERRORS; i++) {
    if (ERRORS[i].linuxs == linuxs) {
      return ERRORS[i].own;
    }
  }
  return linuxs % UNSHARED;
}
