#include "jvm.h"

#include "client/system.h"
#include "fail.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_OPTIONS = 16 };

// These would steer Berm's own JVM. HostEnvironment.java restores them for a policy that passes
// them in.
static const char *const STEERING[] = {
#ifdef BERM_MACOS
    "DYLD_INSERT_LIBRARIES",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_FRAMEWORK_PATH",
    "DYLD_FALLBACK_FRAMEWORK_PATH",
    "JAVA_LIBRARY_PATH",
#endif

    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LD_AUDIT",
    "LC_ALL"};

// A run keeps its memory small. The first three hold a record of every changed file, and the page
// reads long logs, for which the optimizing compiler pays. For the server it does not.
static const struct {
  const char *command;
  char *options[5];
} LARGER[] = {
    {"diff", {"-Xms128m", "-Xmn32m"}},
    {"apply", {"-Xms128m", "-Xmn32m"}},
    {"undo", {"-Xms128m", "-Xmn32m"}},
    {"ui", {"-Xms48m", "-Xmn32m", "-XX:TieredStopAtLevel=4", "-XX:CICompilerCount=2"}},
    {"serve", {"-Xms48m", "-Xmn32m"}},
};

static char *join(const char *first, const char *second, const char *third) {
  char *text;
  if (asprintf(&text, "%s%s%s", first, second, third) < 0) {
    fail("no memory is left; close some programs");
  }
  return text;
}

char *find_installation(void) {
  char *self = own_path();
  if (self == NULL) {
    fail("cannot find its own program; on Linux, Berm needs /proc mounted");
  }
  *strrchr(self, '/') = 0;
  char *bin = strrchr(self, '/');
  *(bin == NULL ? self : bin) = 0;
  char *lib = join(self, "/lib/berm", "");
  if (access(join(lib, "/runtime/bin/java", ""), X_OK) < 0) {
    fail("%s is missing or incomplete; run scripts/install again", lib);
  }
  return lib;
}

static void save_variables(void) {
  for (size_t i = 0; i < sizeof STEERING / sizeof *STEERING; i++) {
    const char *value = getenv(STEERING[i]);
    putenv(join(join("BERM_SAVED_", STEERING[i], "="), value == NULL ? "" : value, ""));
    unsetenv(STEERING[i]);
  }
  putenv("LC_ALL=C.UTF-8");
}

// A run may have deleted the folder that its user stands in, and Java cannot start there. Paths
// would mean something else in another folder.
static void leave_deleted_folder(char **words) {
  const char *shells = getenv("PWD");
  bool looks_back =
      words[0] != NULL && (strcmp(words[0], "undo") == 0 || strcmp(words[0], "diff") == 0 ||
                           strcmp(words[0], "log") == 0);
  for (char **word = words; *word != NULL; word++) {
    looks_back &= strcmp(*word, "--") != 0 && strncmp(*word, "--project", 9) != 0;
  }
  if (getcwd(NULL, 0) != NULL || errno != ENOENT) {
    return;
  }
  if (!looks_back || shells == NULL || shells[0] != '/') {
    fail("the current folder is gone; change to another, or bring it back with: berm undo");
  }
  char *path = join(shells, "", "");
  for (size_t end = strlen(path); end > 0 && chdir(path) < 0;) {
    while (path[--end] != '/') {
    }
    path[end] = 0;
  }
  fputs("berm: your shell is in a deleted folder; once that is back, run: cd \"$PWD\"\n", stderr);
}

// Once a process has threads, Linux waits in synchronize_rcu each time that it enlarges the table
// of descriptors, first at the 65th. Enlarging it before the JVM starts saves the everyday start 11
// ms.
static void enlarge_descriptor_table(void) { close(fcntl(STDIN_FILENO, F_DUPFD, 511)); }

// For StepTimer.java. Java's monotonic clock is not the same one on every system.
static char *launch_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char micros[24];
  snprintf(micros, sizeof micros, "%lld", now.tv_sec * 1000000LL + now.tv_nsec / 1000);
  return join("-Dberm.launched=", micros, "");
}

void exec_jvm(char **command) {
  enlarge_descriptor_table();
  execv(command[0], command);
}

void add_property(char **command, char *property) {
  size_t count = 0;
  while (command[count] != NULL) {
    count++;
  }
  memmove(command + 2, command + 1, count * sizeof *command);
  command[1] = property;
}

char **prepare_jvm(char **words, char *property) {
  leave_deleted_folder(words);
  size_t count = 0;
  while (words[count] != NULL) {
    count++;
  }
  char *lib = find_installation();
  char **command = calloc(MAX_OPTIONS + count, sizeof *command), **next = command;
  if (command == NULL) {
    fail("no memory is left; close some programs");
  }
  *next++ = join(lib, "/runtime/bin/java", "");
  *next++ = join("@", lib, "/options");
  for (size_t i = 0; count > 0 && i < sizeof LARGER / sizeof *LARGER; i++) {
    for (char *const *option = LARGER[i].options;
         *option != NULL && strcmp(LARGER[i].command, words[0]) == 0; option++) {
      *next++ = *option;
    }
  }
  // AotTraining.java tells why the start-up cache has two parts.
  *next++ = join(join("-XX:SharedArchiveFile=", lib, "/berm.aot:"), lib, "/berm.jsa");
  *next++ = join("-Dberm.home=", lib, "");
  *next++ = join("-Djava.library.path=", lib, "");
  if (property != NULL) {
    *next++ = property;
  }
  if (getenv("BERM_DEBUG") != NULL) {
    *next++ = launch_time();
  }
  *next++ = "-cp";
  // The server's many jars would delay every other command.
  bool server = count > 0 && (strcmp(words[0], "serve") == 0 || strcmp(words[0], "keys") == 0);
  *next++ = join(lib, "/berm.jar", server ? join(":", lib, "/server/*") : "");
  *next++ = "dev.berm.cli.Main";
  memcpy(next, words, count * sizeof *words);
  save_variables();
  return command;
}
