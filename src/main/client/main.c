// berm-client does the two things for which the launcher starts no JVM, or not by itself.
//
//   berm-client exec ARGUMENT...   is "berm exec"
//   berm-client detach PROGRAM...  starts the JVM of "berm up", and returns when that is ready

#include "detach.h"
#include "exec.h"
#include "fail.h"

#include <string.h>

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "exec") == 0) {
    return run_exec(argv + 2);
  }
  if (argc > 2 && strcmp(argv[1], "detach") == 0) {
    return run_detached(argv + 2);
  }
  fail("berm-client is started by berm; run berm instead");
}
