#include "gate_calls.h"

#include "gate.h"
#include "gate_links.h"
#include "gate_lock.h"
#include "gate_staged.h"
#include "kernel.h"

#include <errno.h>

enum { FIFO_PAUSE_MICROSECONDS = 1000, RESTART_IF_ASKED = 512 /* the kernel's ERESTARTSYS */ };

// Once the gate has a call, only a fatal signal ends its wait. The kernel acts on this errno only
// in the thread that takes the signal.
static bool has_signal(const struct call *call) {
  bool alone = caller_field(call, "status", "\nThreads:", 10) == 1;
  long pending = caller_field(call, "status", "\nSigPnd:\t0000", 16) |
                 (alone ? caller_field(call, "status", "\nShdPnd:\t0000", 16) : 0);
  return pending > 0 && (pending & ~caller_field(call, "status", "\nSigBlk:\t0000", 16)) != 0;
}

// By polling, since no signal could take this thread out of a blocked open if its caller died.
static int open_fifo(const struct file_call *request) {
  SCOPED int fifo = open_place(&request->target.place);
  int flags = request->flags & ~(O_CREAT | O_NOFOLLOW | O_TRUNC);
  unlock_names();
  for (;;) {
    SCOPED int fd = open(name_of(fifo).text, flags | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
      fcntl(fd, F_SETFL, flags);
      int added = return_descriptor(request->call, fd, flags);
      return added < 0 ? -added : ANSWERED;
    }
    if (errno != ENXIO || (flags & O_NONBLOCK)) {
      return errno;
    }
    hand_over();
    if (!still_waits(request->call) || has_signal(request->call)) {
      return RESTART_IF_ASKED;
    }
    usleep(FIFO_PAUSE_MICROSECONDS);
  }
}

static int open_here(const struct file_call *request, int flags) {
  const struct place *place = &request->target.place;
  mode_t mode = (mode_t)request->value[0];
  flags |= O_CLOEXEC | O_NOCTTY;
  return place->file >= 0 ? open(name_of(place->file).text, flags & ~O_NOFOLLOW, mode)
                          : openat(place->folder, entry_name(place).text, flags | O_NOFOLLOW, mode);
}

// A file that is open for writing cannot be run, so the gate's copy of a program is closed before
// the caller goes on. The file is truncated only once the caller has room for a descriptor.
static int hand_out(struct file_call *request, int fd, bool truncates) {
  mode_t existing = request->target.place.status.st_mode;
  bool program = (existing == 0 ? request->value[0] : existing) & 0111;
  if (!truncates && !program && !request->watched) {
    int added = return_descriptor(request->call, fd, request->flags);
    close(fd);
    return added < 0 ? -added : ANSWERED;
  }
  int added = request->watched ? add_watched(request->call, fd, request->flags)
                               : add_descriptor(request->call, fd, request->flags, -1);
  int error = added < 0 ? -added : truncates ? outcome_of(ftruncate(fd, 0)) : 0;
  close(fd);
  if (error == 0) {
    return_number(request->call, added);
  }
  return error != 0 ? error : ANSWERED;
}

int open_file(struct file_call *request) {
  struct place *place = &request->target.place;
  int flags = request->flags, access = flags & O_ACCMODE;
  mode_t type = place->status.st_mode & S_IFMT;
  bool temporary = (flags & O_TMPFILE) == O_TMPFILE;
  if (place->slash && !temporary) { // the kernel would follow a link there
    return flags & O_CREAT || type == S_IFDIR ? EISDIR : type == 0 ? ENOENT : ENOTDIR;
  }
  if (type != 0 && request->target.lookup == NAME_ONLY) {
    return EEXIST;
  }
  if (type != 0 && access == O_RDONLY && !(flags & O_TRUNC)) {
    return PROCEED;
  }
  if (type == S_IFIFO && !(flags & O_DIRECTORY)) {
    return open_fifo(request);
  }
  int error = type == 0 || temporary ? take_umask(request->call) : 0;
  if (type == S_IFREG && place->status.st_nlink > !place->unlinked && !(flags & O_DIRECTORY)) {
    SCOPED int file = open_place(place);
    error = outcome_of(faccessat(AT_FDCWD, name_of(file).text, W_OK, 0));
    error = error != 0 ? error : leave_shared_inode(place);
  }
  bool truncates = type == S_IFREG && (flags & O_TRUNC) && (access == O_WRONLY || access == O_RDWR);
  bool creates = type == 0 && (flags & O_CREAT);
  int fd = error != 0
               ? -1
               : open_here(request, creates ? flags | O_EXCL : flags & ~(truncates ? O_TRUNC : 0));
  if (fd < 0) {
    return error != 0 ? error : errno == EEXIST && !(flags & O_EXCL) ? AGAIN : errno;
  }
  int outcome = hand_out(request, fd, truncates);
  if (outcome != ANSWERED && creates) { // as on EMFILE
    unlinkat(place->folder, place->name, 0);
  }
  return outcome;
}
