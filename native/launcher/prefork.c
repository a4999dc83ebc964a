#include "prefork.h"

#include "client/system.h"
#include "common/channel.h"
#include "jvm.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifdef BERM_MACOS

char *prefork_namespaces(char **words) {
  (void)words;
  return NULL;
}

#else

// The only copies that are safe to start before the policy is known: no sandbox can replace them.
#define BWRAP "/usr/bin/bwrap"
#define NEWUIDMAP "/usr/bin/newuidmap"
#define NEWGIDMAP "/usr/bin/newgidmap"

// Even if the caller ignores these, the JVM catches them, so its own children get the default.
static const int CAUGHT_BY_JVM[] = {SIGPIPE, SIGXFSZ, SIGQUIT, SIGUSR2,
                                    SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

// Only a guess, which saves needless work. The JVM ends namespaces that it has no use for.
static bool asks_for_others(char **words) {
  for (char **word = words; *word != NULL && strcmp(*word, "--") != 0; word++) {
    if (strncmp(*word, "--backend", 9) == 0 &&
        (word[1] == NULL || strcmp(word[1], "bubblewrap") != 0)) {
      return true;
    }
  }
  return false;
}

static bool asks_for_containers(char **words) {
  for (char **word = words; *word != NULL && strcmp(*word, "--") != 0; word++) {
    if (strcmp(*word, "--containers") == 0) {
      return true;
    }
  }
  return false;
}

struct range {
  char start[11], count[11];
};

// Takes the user's first line. SubidFile.java has the full rules, and the JVM starts anew if they
// give another range.
static bool guess_range(const char *path, const char *user, struct range *range) {
  FILE *file = fopen(path, "re");
  if (file == NULL) {
    return false;
  }
  bool found = false;
  for (char line[256], owner[sizeof line]; !found && fgets(line, sizeof line, file) != NULL;) {
    found = sscanf(line, "%[^:]:%10[0-9]:%10[0-9]", owner, range->start, range->count) == 3 &&
            strcmp(owner, user) == 0;
  }
  fclose(file);
  return found;
}

// A static program cannot use getpwuid(3), which loads NSS modules.
static bool guess_ranges(struct range *uids, struct range *gids) {
  FILE *accounts = fopen("/etc/passwd", "re");
  if (accounts == NULL) {
    return false;
  }
  const struct passwd *user;
  while ((user = fgetpwent(accounts)) != NULL && user->pw_uid != getuid()) {
  }
  fclose(accounts);
  return user != NULL && guess_range("/etc/subuid", user->pw_name, uids) &&
         guess_range("/etc/subgid", user->pw_name, gids);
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

// Returns the place of the closing NULL.
static char **append(char **next, char *const *words) {
  while ((*next = *words++) != NULL) {
    next++;
  }
  return next;
}

char *prefork_namespaces(char **words) {
  char *path, *init, *property;
  if (strcmp(words[0], "run") != 0 || asks_for_others(words) || access(BWRAP, X_OK) < 0 ||
      asprintf(&path, "%s/berm-init", find_installation()) < 0 ||
      (init = realpath(path, NULL)) == NULL) {
    return NULL;
  }
  bool containers = asks_for_containers(words);
  struct range uids, gids;
  if (containers && !guess_ranges(&uids, &gids)) {
    return NULL;
  }
  // The JVM uses these namespaces only if this is the very command line of Namespaces.command.
  char *with_ids[] = {init,      "with-ids", NEWUIDMAP,  uids.start, uids.count,
                      NEWGIDMAP, gids.start, gids.count, NULL};
  char *command[32], **next = command;
  if (containers) {
    next = append(append(next, with_ids), (char *[]){BWRAP, "--userns", "4", NULL});
  } else {
    next = append(next, (char *[]){BWRAP, "--unshare-user", NULL});
  }
  append(next, (char *[]){"--unshare-pid",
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
  struct child bwrap = start(command);
  struct child helper = start((char *[]){init, "mount-helper", NULL});
  bool ok = bwrap.pid >= 0 && helper.pid >= 0 &&
            asprintf(&property, "-Dberm.prefork=%d,%d,%d,%d", bwrap.pid, bwrap.channel, helper.pid,
                     helper.channel) >= 0;
  // The prefix is gone from /proc/PID/cmdline once it has executed bubblewrap.
  for (char **word = with_ids; ok && containers && *word != NULL; word++) {
    ok = asprintf(&property, "%s,%s", property, *word) >= 0;
  }
  if (!ok) {
    close(bwrap.channel); // each exits when its channel closes
    close(helper.channel);
    return NULL;
  }
  return property;
}

#endif
