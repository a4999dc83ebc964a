#include "requests.h"

#include "common/fd.h"
#include "init/confine.h"

#include <linux/mount.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

// Fails with the index of the first expectation that does not hold.
void try_paths(struct message *request) {
  for (size_t i = 1; i + 1 < request->words; i += 2) {
    bool works = access(request->word[i + 1], strstr(request->word[i], "read") ? R_OK : W_OK) == 0;
    if (works == (strncmp(request->word[i], "no-", 3) == 0)) {
      send_reply("error", (long)i, "", NULL, 0);
      return;
    }
  }
  answer(true);
}

// Connecting a UDP socket looks up the route and sends nothing. 192.0.2.1 is reserved for examples.
void try_route(struct message *request) {
  (void)request;
  struct sockaddr_in far = {AF_INET, htons(9), {htonl(0xc0000201)}, {0}};
  SCOPED int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  bool routed = connect(fd, (struct sockaddr *)&far, sizeof far) == 0;
  send_reply(routed ? "error" : "ok", 0, "", NULL, 0);
}

void show_file(struct message *request) {
  char text[128];
  read_text(AT_FDCWD, request->word[1], text, sizeof text);
  text[strcspn(text, "\n")] = 0;
  send_reply("ok", 0, text, NULL, 0);
}

void show_landlock(struct message *request) {
  (void)request;
  long abi = syscall(NR_LANDLOCK_CREATE_RULESET, NULL, 0, 1);
  send_reply("ok", abi < 0 ? 0 : abi, "", NULL, 0);
}

void try_stat(struct message *request) {
  (void)request;
  struct stat status;
  answer(check(fstatat(AT_FDCWD, "/", &status, AT_NO_AUTOMOUNT), "inspect a file"));
}

static void make_parents(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = 0;
    mkdir(path, 0755);
  }
}

void put_file(struct message *request) {
  make_parents(request->word[1]);
  SCOPED int file = open(request->word[1], O_WRONLY | O_CLOEXEC);
  answer(check(file, "open a setting") &&
         check(write(file, request->word[2], strlen(request->word[2])), "change a setting"));
}

// Each lookup of a 9p path costs several round trips to the host, so the source is opened once.
void bind_mount(struct message *request) {
  char *target = request->word[2];
  make_parents(target);
  struct stat source;
  SCOPED int tree =
      (int)syscall(NR_OPEN_TREE, AT_FDCWD, request->word[1], OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
  bool ok = check(tree, "find the source") && check(fstat(tree, &source), "inspect the source");
  (void)(ok && S_ISDIR(source.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0));
  answer(ok && check(syscall(NR_MOVE_MOUNT, tree, "", AT_FDCWD, target,
                             MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS),
                     "bind it"));
}

void skip_confinement(struct message *request) {
  if (strcmp(request->word[1], "everything") == 0) {
    skip_all_confinement();
  } else {
    skip_landlock();
  }
}
