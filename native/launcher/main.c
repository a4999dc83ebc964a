// The installed "berm". It does "berm exec" itself, and starts the JVM for every other command. For
// "run", "learn" and "attach" it stays, as the JVM's parent and client. It is no script, because a
// shell's start would be a quarter of the time of "berm exec".

#include "exec.h"
#include "fail.h"
#include "jvm.h"
#include "supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is(const char *word, const char *wanted) { return word && strcmp(word, wanted) == 0; }

// Only the JVM knows which options take a value, so it decides a case like "--review up --detach".
// A plain word that follows no option has certainly begun the command.
static bool may_detach(char **words) {
  for (char **word = words + 1; *word != NULL && !is(*word, "--"); word++) {
    if (is(*word, "--detach")) {
      return true;
    }
    if (**word != '-' && *word[-1] != '-') {
      break;
    }
  }
  return false;
}

int main(int argc, char **argv) {
  // A program would open its own files in place of a closed stream, and the command would get them.
  for (int stream = 0; stream < 3; stream++) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == 0 ? O_RDONLY : O_WRONLY) < 0) {
      return 125;
    }
  }
  char **words = argv + (argc > 0);
  if (is(words[0], "exec") && !is(words[1], "--help") && !is(words[1], "-h")) {
    return run_exec(words + 1);
  }
  // Inside a sandbox, a shell's start-up files may put this program before berm-request on PATH.
  const char *inside = getenv("BERM_REQUEST");
  if (is(words[0], "request") && inside) {
    execv(inside, argv);
  }
  if (is(words[0], "up")) {
    return run_detached(words, NULL);
  }
  if (is(words[0], "run") && may_detach(words)) {
    int status = run_detached(words, "-Dberm.detach=true");
    if (status != NOT_DETACHED) {
      return status;
    }
  }
  if (is(words[0], "run") || is(words[0], "learn") || is(words[0], "attach")) {
    return run_supervised(words);
  }
  char **command = prepare_jvm(words, NULL);
  exec_jvm(command);
  fail("cannot start %s: %s; run scripts/install again", command[0], strerror(errno));
}
