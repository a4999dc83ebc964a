#include "prefork.h"

#include "client/system.h"
#include "common/channel.h"
#include "jvm.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifdef BERM_MACOS

char *prefork_namespaces(char **words) {
  (void)words;
  return NULL;
}

#else

// The only bwrap that is safe to start before the policy is known: no sandbox can replace it.
#define BWRAP "/usr/bin/bwrap"

// Even if the caller ignores these, the JVM catches them, so its own children get the default.
static const int CAUGHT_BY_JVM[] = {SIGPIPE, SIGXFSZ, SIGQUIT, SIGUSR2,
                                    SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

// Only a guess, which saves needless work. The JVM ends namespaces that it has no use for.
static bool asks_for_others(char **words) {
  for (char **word = words; *word != NULL && strcmp(*word, "--") != 0; word++) {
    if ((strncmp(*word, "--backend", 9) == 0 &&
         (word[1] == NULL || strcmp(word[1], "bubblewrap") != 0)) ||
        strcmp(*word, "--containers") == 0) {
      return true;
    }
  }
  return false;
}

// As ChildProcess.start does: with no variable, in a session of its own, and with no signal
// blocked.
static void become(char *const *command, int channel) {
  for (size_t i = 0; i < sizeof CAUGHT_BY_JVM / sizeof *CAUGHT_BY_JVM; i++) {
    signal(CAUGHT_BY_JVM[i], SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  int nothing = open("/dev/null", O_RDONLY);
  if (setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 && dup2(nothing, 0) == 0 &&
      dup2(nothing, 1) == 1 && dup2(nothing, 2) == 2 && dup2(channel, CHANNEL_FD) == CHANNEL_FD &&
      close_from(CHANNEL_FD + 1) == 0) {
    execve(command[0], command, (char *[]){NULL});
  }
}

struct child {
  pid_t pid;
  int channel;
};

static struct child start(char *const *command) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0) {
    return (struct child){-1, -1};
  }
  pid_t pid = fork();
  if (pid == 0) {
    become(command, ends[1]);
    _exit(125);
  }
  close(ends[1]);
  return (struct child){pid, ends[0]};
}

char *prefork_namespaces(char **words) {
  char *path, *init, *property;
  if (strcmp(words[0], "run") != 0 || asks_for_others(words) || access(BWRAP, X_OK) < 0 ||
      asprintf(&path, "%s/berm-init", find_installation()) < 0 ||
      (init = realpath(path, NULL)) == NULL) {
    return NULL;
  }
  // The JVM uses these namespaces only if this is the very command line of Namespaces.command.
  struct child bwrap = start((char *[]){BWRAP,
                                        "--unshare-user",
                                        "--unshare-pid",
                                        "--unshare-ipc",
                                        "--unshare-uts",
                                        "--unshare-net",
                                        "--as-pid-1",
                                        "--cap-drop",
                                        "ALL",
                                        "--new-session",
                                        "--proc",
                                        "/proc",
                                        "--dev",
                                        "/dev",
                                        "--chdir",
                                        "/",
                                        "--ro-bind",
                                        init,
                                        "/.berm/berm-init",
                                        "/.berm/berm-init",
                                        "init",
                                        NULL});
  struct child helper = start((char *[]){init, "mount-helper", NULL});
  if (bwrap.pid < 0 || helper.pid < 0 ||
      asprintf(&property, "-Dberm.prefork=%d,%d,%d,%d", bwrap.pid, bwrap.channel, helper.pid,
               helper.channel) < 0) {
    close(bwrap.channel); // each exits when its channel closes
    close(helper.channel);
    return NULL;
  }
  return property;
}

#endif
