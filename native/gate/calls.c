#include "calls.h"

#include "caller.h"
#include "common/fd.h"
#include "file_server.h"
#include "gate.h"
#include "journal/journal.h"
#include "landing.h"
#include "lock.h"
#include "refused.h"
#include "replay.h"
#include "staged.h"
#include "supervisor.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum { MAX_ATTEMPTS = 16 };

static const char *const OPERATION_NAME[] = {"open",  "mkdir",  "mknod",     "symlink",  "unlink",
                                             "rmdir", "rename", "link",      "truncate", "mode",
                                             "owner", "times",  "attribute", "attribute"};

// Whether the kernel may continue the call: if another thread swaps in a gated path meanwhile,
// Landlock must deny it. Before ABI 3, Landlock allows O_TRUNC with O_RDONLY.
static bool may_proceed(const struct file_call *request) {
  return request->operation < TRUNCATE &&
         !(request->operation == OPEN && (request->flags & O_TRUNC) &&
           (request->flags & O_ACCMODE) != O_WRONLY && (request->flags & O_ACCMODE) != O_RDWR);
}

static int find(const struct file_call *request, struct operand *operand) {
  if (operand->error != 0) {
    return operand->error;
  }
  if (!operand->by_descriptor) {
    int error = find_named(request->call, operand->start, operand->text, operand->lookup,
                           request->resolve, &operand->place);
    bool creates = request->operation == OPEN && (request->flags & O_CREAT);
    return error > 0 && creates && operand->place.slash ? EISDIR : error; // by a link's own slash
  }
  int error = find_open(request->call, operand->start, &operand->place);
  return error == 0 && !(request->flags & AT_EMPTY_PATH) && is_o_path(operand->start) ? EBADF
                                                                                      : error;
}

static void release(struct file_call *request) {
  unlock_names();
  close_place(&request->target.place);
  close_place(&request->source.place);
}

static bool gives_a_name(enum operation operation) {
  return operation == RENAME || operation == LINK || operation == MAKE_NODE ||
         operation == MAKE_SYMLINK;
}

// The kernel checks that it may search each folder before it looks at either name.
static int find_end_of_rename(const struct file_call *request, struct operand *operand) {
  int error = find(request, operand);
  return error == 0 && inspect(&operand->place) == EACCES ? EACCES : error;
}

// A source that is held for consent exists only for the supervisor.
static int find_source_of_link(struct file_call *request) {
  const struct place *source = &request->source.place;
  int error = find(request, &request->source);
  return error != 0                    ? error
         : source->status.st_mode == 0 ? (source->path_class.judged ? 0 : ENOENT)
         : source->slash && !S_ISDIR(source->status.st_mode) ? ENOTDIR
                                                             : 0;
}

static int lock_and_find(struct file_call *request, bool exclusive) {
  lock_names(exclusive || gives_a_name(request->operation));
  bool renames = request->operation == RENAME;
  int error = renames                      ? find_end_of_rename(request, &request->source)
              : request->operation == LINK ? find_source_of_link(request)
                                           : 0;
  if (error == 0) {
    error = (renames ? find_end_of_rename : find)(request, &request->target);
  }
  return error == PROCEED && !may_proceed(request) ? EACCES : error;
}

// Without mounts, the project and the sandbox's own folders may share a file system. A hard link
// across would bypass the gate, and so would a rename of a file that is already open for writing.
static bool crosses_the_gate(const struct file_call *request) {
  return has_source(request) && (request->source.place.path_class.zone == GATED) !=
                                    (request->target.place.path_class.zone == GATED);
}

static bool is_folder_or_symlink(const struct place *place) {
  return S_ISDIR(place->status.st_mode) || S_ISLNK(place->status.st_mode);
}

static bool is_judged(const struct file_call *request) {
  const struct place *target = &request->target.place, *source = &request->source.place;
  bool moves = has_source(request);
  bool exchanges = request->operation == RENAME && (request->flags & RENAME_EXCHANGE);
  if ((request->target.lookup == NAME_ONLY && has_no_own_name(target)) ||
      (request->operation == RENAME && has_no_own_name(source))) {
    return false; // the kernel refuses it
  }
  // A new folder or symbolic link changes what the paths beneath it mean.
  bool leads_on = request->operation == MAKE_SYMLINK || (moves && is_folder_or_symlink(source)) ||
                  (exchanges && is_folder_or_symlink(target));
  return (target->path_class.judged && !target->unlinked) ||
         (moves && source->path_class.judged && !source->unlinked) ||
         (leads_on && target->path_class.zone == GATED);
}

// Outside the writable roots, only a file without a name may change, such as a pipe or a memfd.
static int error_outside_roots(const struct file_call *request) {
  const struct place *place = &request->target.place;
  SCOPED int file = open_place(place);
  struct statvfs system;
  if (file < 0) {
    return -file;
  }
  if (place->path[0] != '/' || (place->unlinked && place->status.st_nlink == 0)) {
    return 0;
  }
  return fstatvfs(file, &system) == 0 && (system.f_flag & ST_RDONLY) ? EROFS : EACCES;
}

// The gate opens nothing in /proc, where it could reach init's own memory and descriptors.
static bool is_in_proc(const struct place *place) {
  struct statfs system;
  return fstatfs(place->file >= 0 ? place->file : place->folder, &system) < 0 ||
         system.f_type == PROC_SUPER_MAGIC;
}

// A path can look like the sandbox's own and still be the host's file: a standard stream, or a
// device other than a terminal.
static bool is_hosts_file(const struct file_call *request) {
  const struct place *place = &request->target.place;
  int fd = place->file >= 0 ? place->file : place->folder;
  struct statfs system;
  return !is_in_an_own_mount(fd) ||
         (request->operation > TRUNCATE && S_ISCHR(place->status.st_mode) &&
          (fstatfs(fd, &system) < 0 || system.f_type != DEVPTS_SUPER_MAGIC));
}

static int make_call(struct file_call *request) {
  const struct place *target = &request->target.place;
  enum zone zone = target->path_class.zone;
  if (has_source(request) && request->source.place.path_class.zone > zone) {
    zone = request->source.place.path_class.zone;
  }
  if ((zone == FREE || zone == PLAIN) && !may_proceed(request) && is_hosts_file(request)) {
    zone = OUTSIDE;
  }
  // The gate reopens a standard stream's file, since only init's Landlock domain has a rule for it.
  bool reopens = request->operation == OPEN && target->file >= 0 &&
                 S_ISREG(target->status.st_mode) && !target->path_class.read_only;
  if (zone <= FREE && may_proceed(request) && !reopens && !may_reparent(request)) {
    return PROCEED;
  }
  if (zone != GATED && (request->operation == OPEN || request->operation == TRUNCATE) &&
      is_in_proc(target)) {
    return may_proceed(request) ? PROCEED : EACCES;
  }
  int denial = zone == OUTSIDE && !may_proceed(request) ? error_outside_roots(request) : 0;
  if (denial != 0) { // scripts touch /dev/null
    return request->operation == SET_TIMES && S_ISCHR(target->status.st_mode) ? 0 : denial;
  }
  return request->operation == OPEN      ? open_file(request)
         : request->operation < TRUNCATE ? change_entry(request)
                                         : change_metadata(request);
}

// OPERATION TARGET SOURCE FLAGS MODE SOURCE-TYPE TARGET-TYPE TARGET-GIT-FOLDER SOURCE-GIT-FOLDER
static void describe(struct file_call *request, struct question *question) {
  struct place *target = &request->target.place, *source = &request->source.place;
  inspect(target);
  begin_question(question, OPERATION_NAME[request->operation], target->path);
  add_word(question, !has_source(request) ? request->source.text
                     : source->unlinked   ? ""
                                          : source->path);
  add_number(question, (uint32_t)request->flags);
  add_number(question, request->operation == SET_MODE ? request->value[0] & 07777 : 0);
  add_number(question, has_source(request) ? source->status.st_mode & S_IFMT : 0);
  add_number(question, target->status.st_mode & S_IFMT);
  add_prefix(question, target->path, target->path_class.git_folder);
  add_prefix(question, source->path, source->path_class.git_folder);
}

static int find_again(struct file_call *request, bool exclusive, const struct question *asked) {
  struct question question;
  release(request);
  int error = lock_and_find(request, exclusive);
  if (error != 0) {
    return error;
  }
  describe(request, &question);
  return question.size == asked->size && memcmp(question.text, asked->text, asked->size) == 0
             ? 0
             : AGAIN;
}

// The first question is asked without the name lock, so that a suspended supervisor blocks no other
// run.
static int make_judged_call(struct file_call *request) {
  unlock_names();
  start_successor();
  lock_supervisor();
  enter_step(request->call);
  int outcome = handle_staged_call(request);
  struct question question;
  describe(request, &question);
  struct answer answer = {.content = -1};
  if (outcome == UNHANDLED) {
    answer = ask_supervisor(&question, false);
    outcome = answer.verdict == DONE || answer.verdict == STAGE
                  ? 0
                  : find_again(request, answer.verdict == LOCK, &question);
    if (outcome == 0 && answer.verdict == LOCK) {
      answer = ask_supervisor(&question, true);
    }
    if (outcome == 0 && (answer.verdict == DONE || answer.verdict == STAGE)) {
      unlock_names();
      outcome = answer.verdict == STAGE ? stage_call(request, &answer)
                                        : notify_caller(request->call, &answer);
    } else if (outcome == 0) {
      request->watched = answer.verdict == WATCH;
      unlock_supervisor();
      return answer.verdict == LOCK ? EPROTO : make_call(request);
    }
  }
  close_fd(&answer.content);
  unlock_supervisor();
  return outcome;
}

// Until the gate has received a call, a signal fails it with EINTR unless the handler has
// SA_RESTART. The SIGCHLD handler of dash and ash lacks it, so a job's exit could fail a
// redirection. They wait for jobs in sigsuspend, which is never restarted, so adding the flag
// changes nothing else.
static int add_sa_restart_for_shells(const struct call *call) {
  enum { FLAGS_OFFSET = 8, RESTART = 0x10000000 };
  char link[32], program[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/%d/exe", call->thread);
  const char *name = call->argument[1] != 0 && readlink(link, program, sizeof program - 1) > 0
                         ? basename(program)
                         : "";
  uint64_t flags, at = call->argument[1] + FLAGS_OFFSET;
  if ((strcmp(name, "dash") == 0 || strcmp(name, "ash") == 0 || strcmp(name, "busybox") == 0) &&
      read_caller_bytes(call, at, &flags, sizeof flags) == 0) {
    write_caller_bytes(call, at, &(uint64_t){flags | RESTART}, sizeof flags);
  }
  return PROCEED;
}

// The supervisor cannot be asked about a path beyond PATH_MAX. A symbolic link that deep redirects
// no path that the supervisor knows. A move that would need judging gets EXDEV, so that mv copies
// instead.
static int make_deep_call(struct file_call *request) {
  const struct place *target = &request->target.place, *source = &request->source.place;
  bool stays = !has_source(request) || (target->deep && source->deep);
  return stays && !S_ISDIR(source->status.st_mode) && !S_ISDIR(target->status.st_mode)
             ? make_call(request)
             : EXDEV;
}

static int make_found_call(struct file_call *request) {
  bool deep = request->target.place.deep || request->source.place.deep;
  return crosses_the_gate(request) ? EXDEV
         : !is_judged(request)     ? make_call(request)
         : deep                    ? make_deep_call(request)
                                   : make_judged_call(request);
}

// A retry takes the lock exclusively, so that other callers cannot keep changing the name.
static int make_file_call(struct file_call *request) {
  int outcome = AGAIN;
  for (int attempt = 0; outcome == AGAIN && attempt < MAX_ATTEMPTS; attempt++) {
    clear_place(&request->target.place);
    clear_place(&request->source.place);
    int found = lock_and_find(request, attempt > 0);
    bool refused = lacks_a_grant(request, found);
    outcome = found == 0 ? make_found_call(request) : found;
    release(request);
    if (refused) {
      report_refused(request, found);
    }
    if (outcome == LEASED && (outcome = sleep_before_retry(request->call)) == 0) {
      outcome = AGAIN;
      attempt = 0;
    }
  }
  return outcome == AGAIN ? EBUSY : outcome;
}

int handle_gated_call(const struct call *call, int number) {
  if (number == SYS_rt_sigaction) {
    return add_sa_restart_for_shells(call);
  }
  int served = handle_file_server_call(call, number);
  if (served != UNHANDLED) {
    return served;
  }
  if (number == SYS_close || number == SYS_fstat || number == SYS_newfstatat) {
    return handle_watched_call(call, number);
  }
  submit_staged_before(call);
  struct file_call request;
  int outcome = read_file_call(call, number, &request);
  if (outcome == EPERM) { // a program that its user cannot read has memory that nobody can
    return may_proceed(&request) ? PROCEED : EACCES;
  }
  return outcome == 0 ? make_once(&request, make_file_call) : outcome;
}
