package dev.berm.trace;

import dev.berm.sys.CallerPath;
import dev.berm.sys.Errno;
import dev.berm.sys.WaitingCall;
import java.util.List;
import java.util.Set;

/** One path that a system call names, and what the call wants of it. */
record FileCall(Access access, CallerPath path, boolean followsLink) {
  static final Set<String> NAMES =
      Set.of(
          "open",
          "creat",
          "openat",
          "openat2",
          "truncate",
          "chdir",
          "stat",
          "lstat",
          "newfstatat",
          "statx",
          "access",
          "faccessat",
          "faccessat2",
          "mkdir",
          "mkdirat",
          "mknod",
          "mknodat",
          "link",
          "linkat",
          "symlink",
          "symlinkat",
          "chmod",
          "fchmodat",
          "fchmodat2",
          "unlink",
          "unlinkat",
          "rmdir",
          "rename",
          "renameat",
          "renameat2");

  private static final int ACCESS_MODE = 3;
  private static final int CREATE = 0x40;
  private static final int EXCLUSIVE = 0x80;
  private static final int TRUNCATE = 0x200;
  private static final int AT_NO_FOLLOW = 0x100;

  /** For a rename, the old name and then the new one. */
  static List<FileCall> of(String name, WaitingCall call) throws Errno {
    return switch (name) {
      case "openat" -> open(CallerPath.readAt(call, 1), call.argument(2));
      case "openat2" -> open(CallerPath.readAt(call, 1), call.numberAt(call.argument(2)));
      case "open" -> open(CallerPath.read(call, 0), call.argument(1));
      case "creat" -> one(Access.WRITE, CallerPath.read(call, 0));
      case "truncate" -> one(Access.CHANGE, CallerPath.read(call, 0));
      case "chdir" -> one(Access.READ, CallerPath.read(call, 0));
      case "stat", "access" -> one(Access.LOOK, CallerPath.read(call, 0));
      case "lstat" -> List.of(new FileCall(Access.LOOK, CallerPath.read(call, 0), false));
      case "faccessat" -> one(Access.LOOK, CallerPath.readAt(call, 1));
      case "newfstatat", "faccessat2" -> flagged(Access.LOOK, call, 3);
      case "statx" -> flagged(Access.LOOK, call, 2);
      case "mkdir" -> one(Access.MKDIR, CallerPath.read(call, 0));
      case "mkdirat" -> one(Access.MKDIR, CallerPath.readAt(call, 1));
      case "mknod" -> one(Access.CREATE, CallerPath.read(call, 0));
      case "mknodat" -> one(Access.CREATE, CallerPath.readAt(call, 1));
      case "link", "symlink" -> one(Access.LINK, CallerPath.read(call, 1));
      case "linkat" -> one(Access.LINK, CallerPath.readAt(call, 3));
      case "symlinkat" -> one(Access.LINK, CallerPath.readAt(call, 2));
      case "chmod" -> one(Access.CHMOD, CallerPath.read(call, 0));
      case "fchmodat" -> one(Access.CHMOD, CallerPath.readAt(call, 1));
      case "fchmodat2" -> flagged(Access.CHMOD, call, 3);
      case "unlink", "rmdir" -> one(Access.DELETE, CallerPath.read(call, 0));
      case "unlinkat" -> one(Access.DELETE, CallerPath.readAt(call, 1));
      case "rename" -> rename(CallerPath.read(call, 0), CallerPath.read(call, 1));
      case "renameat", "renameat2" ->
          rename(CallerPath.readAt(call, 1), CallerPath.readAt(call, 3));
      default -> throw new IllegalArgumentException(name);
    };
  }

  /** Asks not to see this path again in calls that only read or look. */
  void passReads(String name) {
    int writing = ACCESS_MODE | CREATE | TRUNCATE;
    switch (name) {
      case "open" -> path.call().passAlike(0, path.text(), writing);
      case "openat" -> path.call().passAlike(1, path.text(), writing);
      case "stat", "lstat", "access" -> path.call().passAlike(0, path.text(), 0);
      case "newfstatat", "statx", "faccessat", "faccessat2" ->
          path.call().passAlike(1, path.text(), 0);
      default -> {}
    }
  }

  private static List<FileCall> one(Access access, CallerPath path) {
    return List.of(new FileCall(access, path, !access.changesFolder));
  }

  private static List<FileCall> flagged(Access access, WaitingCall call, int flags) throws Errno {
    boolean follows = (call.argument(flags) & AT_NO_FOLLOW) == 0;
    return List.of(new FileCall(access, CallerPath.readAt(call, 1), follows));
  }

  private static List<FileCall> rename(CallerPath from, CallerPath to) {
    return List.of(
        new FileCall(Access.RENAME, from, false), new FileCall(Access.REPLACE, to, false));
  }

  private static List<FileCall> open(CallerPath path, long flags) {
    Access access;
    if ((flags & CallerPath.PATH_ONLY) != 0) {
      access = Access.LOOK;
    } else if ((flags & CREATE) != 0) {
      access = (flags & EXCLUSIVE) != 0 ? Access.CREATE : Access.WRITE;
    } else {
      access = (flags & (ACCESS_MODE | TRUNCATE)) != 0 ? Access.CHANGE : Access.READ;
    }
    boolean follows = !access.changesFolder && (flags & CallerPath.NO_FOLLOW) == 0;
    return List.of(new FileCall(access, path, follows));
  }
}
