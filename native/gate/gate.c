#include "gate.h"

#include "caller.h"
#include "calls.h"
#include "common/fd.h"
#include "common/landlock.h"
#include "common/process.h"
#include "common/process_tree.h"
#include "init/confine.h"
#include "journal/log.h"
#include "journal/written.h"
#include "lock.h"
#include "path.h"
#include "replay.h"
#include "staged.h"
#include "supervisor.h"

#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/utsname.h>

enum { SET_LISTENER_FLAGS = 0x40082104, SYNC_WAKE_UP = 1 };

// A command's seccomp listener. A thread that has started its successor still answers through it.
struct source {
  int listener; // -1 for the supervisor's requests
  atomic_int users;
};

static int ruleset = -1, to_gate = -1, from_commands = -1, requests = -1;
static bool listens, receive_notices_end;
static _Thread_local struct source *leading;

static void *serve_source(void *source);

static bool add_user(struct source *source) {
  source->users++;
  bool started = start_thread(serve_source, source);
  if (!started) { // otherwise the new thread may have freed the source already
    source->users--;
  }
  return started;
}

// At the limit on processes there is no successor, and other calls wait for this thread.
void start_successor(void) {
  if (leading != NULL && add_user(leading)) {
    leading = NULL;
  }
}

static bool serve_listener(int listener) {
  struct pollfd next = {listener, POLLIN, 0};
  struct seccomp_notif notice = {0};
  if (!receive_notices_end && poll(&next, 1, -1) > 0 && next.revents != POLLIN) {
    return false;
  }
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0) {
    return (errno == ENOENT || errno == EINTR) && poll(&next, 1, 0) >= 0 &&
           !(next.revents & POLLHUP);
  }
  struct call call = {"", listener, notice.id, (pid_t)notice.pid, {0}};
  memcpy(call.argument, notice.data.args, sizeof call.argument);
  answer_call(&call, handle_gated_call(&call, notice.data.nr));
  return true;
}

static void adopt_listener(int listener) {
  // From Linux 6.6, this wakes the gate on the caller's CPU, which spares a wait for another one.
  ioctl(listener, SET_LISTENER_FLAGS, (long)SYNC_WAKE_UP);
  struct source *source = calloc(1, sizeof *source);
  if (source != NULL) {
    source->listener = listener;
  }
  if (source == NULL || !add_user(source)) {
    close(listener); // the command's writes then fail with ENOSYS
    free(source);
  }
}

static bool is_request(const struct message *request, const char *name, size_t fds) {
  return request->words == 1 && request->fds == fds && strcmp(request->word[0], name) == 0;
}

static void reply(bool ok) { send_words_on(requests, ok ? "ok" : "no", sizeof "ok", NULL, 0, 0); }

// With both locks, no call is between its look-up and its change when the table is replaced.
static bool reload_table(void) {
  struct question question;
  begin_question(&question, "table", "/");
  lock_supervisor();
  lock_names(true);
  struct answer answer = ask_supervisor(&question, true);
  unlock_names();
  unlock_supervisor();
  return answer.verdict == DONE && answer.value == 0;
}

// listener [listener], from a command; and from the supervisor:
// call NUMBER ID THREAD ARGUMENT*6 [listener]
// flush, which is answered once every finished file has been judged and recorded
// reload, which is answered once the supervisor's new table is in force
// gated-mount [mount]
static bool serve_request(void) {
  struct pollfd from[] = {{from_commands, POLLIN, 0}, {requests, POLLIN, 0}};
  struct message request = {0};
  bool open = poll(from, 2, -1) > 0 && receive_on(from[from[0].revents == 0].fd, &request);
  if (open && is_request(&request, "listener", 1)) {
    adopt_listener(take_fd(&request, 0));
  } else if (open && request.fds == 1 && request.words == 10) {
    struct call call = forwarded_call(&request);
    answer_call(&call, handle_gated_call(&call, (int)number(request.word[1])));
  } else if (open && is_request(&request, "gated-mount", 1)) {
    reply(add_gated_mount(request.fd[0]));
  } else if (open && is_request(&request, "reload", 0)) {
    start_successor();
    reply(reload_table());
  } else if (open) {
    start_successor();
    submit_staged(false);
    record_results(false);
    reply(true);
  }
  free_message(&request);
  return open;
}

static void *serve_source(void *argument) {
  struct source *source = leading = argument;
  bool open = unshare_umask();
  while (open && leading != NULL) {
    open = source->listener < 0 ? serve_request() : serve_listener(source->listener);
  }
  close_caller_files();
  if (--source->users == 0 && source->listener >= 0) {
    close(source->listener);
    free(source);
  }
  return NULL;
}

static bool make_ruleset(uint64_t rights) {
  ruleset = create_ruleset(rights, 0, 0);
  bool ok = ruleset >= 0;
  for (size_t i = 0; ok && free_root(i) != NULL; i++) {
    SCOPED int root = open_no_symlinks(free_root(i));
    ok = root < 0 || add_rule(ruleset, root, rights); // without the rule, a write only fails
  }
  return ok;
}

// Before Linux 6.11, only poll notices that a listener's last process has gone.
static bool is_kernel_at_least(int major, int minor) {
  struct utsname system;
  int found[2];
  return uname(&system) == 0 && sscanf(system.release, "%d.%d", &found[0], &found[1]) == 2 &&
         found[0] * 1000 + found[1] >= major * 1000 + minor;
}

// The supervisor's first message is the table, with the project's lock, the socket for requests,
// and the descriptors of any journal.
static bool connect_supervisor(int supervisor) {
  struct message greeting = {0};
  errno = EPROTO;
  bool ok = check(receive_on(supervisor, &greeting) && greeting.fds >= 2 ? 0 : -1,
                  "hear the supervisor") &&
            check(replace_table(greeting.word, greeting.words) ? 0 : -1, "read the table");
  if (ok) {
    set_supervisor_socket(supervisor);
    set_lock_file(take_fd(&greeting, 0));
    requests = take_fd(&greeting, 1);
    set_journal_fds(&greeting, 2);
  }
  free_message(&greeting);
  return ok;
}

void start_gate(struct message *request) {
  static struct source forwarded = {.listener = -1};
  int ends[2] = {-1, -1};
  errno = EPROTO;
  int supervisor = is_confined() && requests < 0 ? take_fd(request, 0) : -1;
  uint64_t rights = number(request->word[1]);
  listens = strcmp(request->word[2], "own") == 0;
  detect_interruptible_calls();
  detect_shared_umask();
  receive_notices_end = is_kernel_at_least(6, 11);
  bool ok = check(supervisor, "reach the supervisor") && connect_supervisor(supervisor) &&
            (rights == 0 || make_ruleset(rights)) && check(open_fd_folder(), "open /proc") &&
            check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  from_commands = ends[0];
  to_gate = ends[1];
  answer(ok && check(add_user(&forwarded) ? 0 : -1, "start a thread"));
}

void stop_gate(void) {
  if (requests >= 0) {
    signal_tree(SIGKILL); // first, since a suspended supervisor would keep this waiting
    submit_staged(true);
    record_results(true);
  }
}

bool apply_gate_ruleset(void) { return ruleset < 0 || apply_ruleset(ruleset); }

bool has_gate(void) { return to_gate >= 0; }

bool gate_listens(void) { return listens; }

bool send_to_gate(int listener) {
  return send_words_on(to_gate, "listener", sizeof "listener", &listener, 1, 0);
}

int renumber_gate_fds(int first) {
  int *const kept[] = {&ruleset, &to_gate};
  for (size_t i = 0; i < 2; i++) { // out of the way first, since one may have the other's number
    if (*kept[i] >= 0 && (*kept[i] = fcntl(*kept[i], F_DUPFD_CLOEXEC, first + 2)) < 0) {
      _exit(125);
    }
  }
  for (size_t i = 0; i < 2; i++) {
    if (*kept[i] >= 0 && (*kept[i] = dup3(*kept[i], first++, O_CLOEXEC)) < 0) {
      _exit(125);
    }
  }
  return first;
}
