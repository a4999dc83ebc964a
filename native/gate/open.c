#include "calls.h"

#include "caller.h"
#include "common/fd.h"
#include "gate.h"
#include "journal/journal.h"
#include "links.h"
#include "lock.h"
#include "staged.h"

#include <string.h>
#include <sys/statvfs.h>

enum { SLOW_TO_TRUNCATE = 8 << 20 };

int truncate_open_file(int fd, const struct place *place, off_t length) {
  if (place->status.st_size - length > SLOW_TO_TRUNCATE) {
    unlock_names();
    start_successor();
  }
  return errno_of(ftruncate(fd, length));
}

// While the gate's copy is open, execve fails with ETXTBSY and a FIFO's reader gets no EOF. So for
// those it is closed before the caller continues. O_TRUNC waits until the caller has its
// descriptor, since that can fail with EMFILE.
static int pass_descriptor(struct file_call *request, int fd, bool truncates) {
  const struct place *place = &request->target.place;
  mode_t existing = place->status.st_mode;
  bool program = (existing == 0 ? request->value[0] : existing) & 0111;
  if (!truncates && !program && !S_ISFIFO(existing) && !request->watched) {
    int added = return_descriptor(request->call, fd, request->flags);
    close(fd);
    return added < 0 ? -added : ANSWERED;
  }
  int added = request->watched ? add_watched(request->call, fd, request->flags)
                               : add_descriptor(request->call, fd, request->flags, -1);
  int error = added < 0 ? -added : truncates ? truncate_open_file(fd, place, 0) : 0;
  close(fd);
  request->result = added;
  return error;
}

// A lease or a FIFO would block the gate, so this opens with O_NONBLOCK, then restores the flags.
static int open_existing(const struct place *place, int flags) {
  int eager = (flags & ~O_CREAT) | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
  int fd = place->file >= 0 ? open(fd_path(place->file).text, eager & ~O_NOFOLLOW, 0)
                            : openat(place->folder, place->name, eager | O_NOFOLLOW, 0);
  if (fd >= 0 && !(flags & O_NONBLOCK)) {
    fcntl(fd, F_SETFL, flags & ~O_ASYNC);
  }
  return fd;
}

static int open_fifo(struct file_call *request) {
  struct place *place = &request->target.place;
  if (place->file < 0 && (place->file = open_place(place)) < 0) { // its name may go meanwhile
    return AGAIN;
  }
  int error = inspect(place) == 0 && S_ISFIFO(place->status.st_mode) ? 0 : AGAIN;
  struct statvfs mount;
  if (error == 0 && (fstatvfs(place->file, &mount) < 0 || (mount.f_flag & ST_RDONLY))) {
    return EROFS; // the kernel lets a pipe be written on a read-only mount
  }
  while (error == 0) {
    int fd = open_existing(place, request->flags);
    if (fd >= 0) {
      return pass_descriptor(request, fd, false);
    }
    error =
        errno != ENXIO || (request->flags & O_NONBLOCK) ? errno : sleep_before_retry(request->call);
  }
  return error;
}

static int open_new(struct file_call *request) {
  const struct place *place = &request->target.place;
  int flags = request->flags;
  request->opened =
      openat(place->folder, place->name, flags | O_EXCL | O_CLOEXEC, (mode_t)request->value[0]);
  return request->opened >= 0 ? 0 : errno == EEXIST && !(flags & O_EXCL) ? AGAIN : errno;
}

static int open_unnamed(struct file_call *request) {
  request->opened = openat(request->target.place.file, ".", request->flags | O_CLOEXEC,
                           (mode_t)request->value[0]);
  return errno_of(request->opened);
}

static bool truncates_later(const struct file_call *request) {
  int access = request->flags & O_ACCMODE;
  return S_ISREG(request->target.place.status.st_mode) && (request->flags & O_TRUNC) &&
         (access == O_WRONLY || access == O_RDWR);
}

static int open_old(struct file_call *request) {
  int flags = request->flags;
  request->opened =
      open_existing(&request->target.place, flags & ~(truncates_later(request) ? O_TRUNC : 0));
  return request->opened >= 0                            ? 0
         : errno == ENOENT                               ? AGAIN
         : errno == EWOULDBLOCK && !(flags & O_NONBLOCK) ? LEASED
                                                         : errno;
}

static int create(struct file_call *request, bool named) {
  const struct place *place = &request->target.place;
  int error =
      apply_caller_umask(request->call, named ? place->folder : place->file, request->value);
  if (error == 0) {
    error = named ? record_entry_change(request, open_new) : open_unnamed(request);
  }
  if (error != 0) {
    return error;
  }
  request->target.place.status.st_mode = 0;
  int outcome = pass_descriptor(request, request->opened, false);
  if (outcome > 0 && named) { // as on EMFILE
    unlinkat(place->folder, place->name, 0);
  }
  return outcome;
}

int open_file(struct file_call *request) {
  struct place *place = &request->target.place;
  int flags = request->flags, access = flags & O_ACCMODE;
  mode_t type = place->status.st_mode & S_IFMT;
  if (place->slash && (flags & O_CREAT)) {
    bool dots = has_no_own_name(place) && strlen(place->name) <= 2;
    return inspect(place) == EACCES ? EACCES : dots && (flags & O_EXCL) ? EEXIST : EISDIR;
  }
  if (type == 0) {
    return flags & O_CREAT ? create(request, true) : ENOENT;
  }
  if (request->target.lookup == NAME_ONLY) {
    return EEXIST;
  }
  if (type != S_IFDIR && (place->slash || (flags & O_DIRECTORY))) {
    return ENOTDIR;
  }
  if (type == S_IFDIR) {
    return (flags & O_TMPFILE) == O_TMPFILE ? create(request, false) : EISDIR;
  }
  bool writes = access != O_RDONLY || (flags & O_TRUNC);
  if (!writes && (type != S_IFREG || place->path_class.judged || place->file >= 0)) {
    return PROCEED;
  }
  if (type == S_IFIFO) {
    return open_fifo(request);
  }
  if (writes && type == S_IFREG && place->status.st_nlink > !place->unlinked) {
    SCOPED int file = open_place(place);
    int error = file < 0 ? AGAIN : errno_of(faccessat(AT_FDCWD, fd_path(file).text, W_OK, 0));
    if (error != 0 || (error = break_hard_link(place)) != 0) {
      return error;
    }
  }
  int error = writes ? record_write(request, flags & O_TRUNC, open_old) : open_old(request);
  return error != 0 ? error : pass_descriptor(request, request->opened, truncates_later(request));
}
