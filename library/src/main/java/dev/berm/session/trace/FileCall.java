package dev.berm.session.trace;

import dev.berm.core.os.Errno;
import dev.berm.core.os.OsText;
import dev.berm.os.PathArgument;
import dev.berm.os.SeccompNotification;
import java.util.List;
import java.util.Set;

/** One path that a system call names, and what the call wants of it. */
record FileCall(AccessKind access, PathArgument path, boolean followsLink) {
  static final Set<String> NAMES =
      Set.copyOf(
          OsText.split(
              "open creat openat openat2 truncate chdir"
                  + " stat lstat newfstatat statx access faccessat faccessat2"
                  + " mkdir mkdirat mknod mknodat link linkat symlink symlinkat"
                  + " chmod fchmodat fchmodat2 unlink unlinkat rmdir rename renameat renameat2",
              ' '));

  private static final int ACCESS_MODE = 3;
  private static final int CREATE = 0x40;
  private static final int EXCLUSIVE = 0x80;
  private static final int TRUNCATE = 0x200;
  private static final int AT_NO_FOLLOW = 0x100;

  /** For a rename, the old name and then the new one. */
  static List<FileCall> of(String name, SeccompNotification call) throws Errno {
    return switch (name) {
      case "openat" -> open(PathArgument.readAt(call, 1), call.argument(2));
      case "openat2" -> open(PathArgument.readAt(call, 1), call.numberAt(call.argument(2)));
      case "open" -> open(PathArgument.read(call, 0), call.argument(1));
      case "creat" -> one(AccessKind.WRITE, PathArgument.read(call, 0));
      case "truncate" -> one(AccessKind.CHANGE, PathArgument.read(call, 0));
      case "chdir" -> one(AccessKind.READ, PathArgument.read(call, 0));
      case "stat", "access" -> one(AccessKind.LOOK, PathArgument.read(call, 0));
      case "lstat" -> List.of(new FileCall(AccessKind.LOOK, PathArgument.read(call, 0), false));
      case "faccessat" -> one(AccessKind.LOOK, PathArgument.readAt(call, 1));
      case "newfstatat", "faccessat2" -> flagged(AccessKind.LOOK, call, 3);
      case "statx" -> flagged(AccessKind.LOOK, call, 2);
      case "mkdir" -> one(AccessKind.MKDIR, PathArgument.read(call, 0));
      case "mkdirat" -> one(AccessKind.MKDIR, PathArgument.readAt(call, 1));
      case "mknod" -> one(AccessKind.CREATE, PathArgument.read(call, 0));
      case "mknodat" -> one(AccessKind.CREATE, PathArgument.readAt(call, 1));
      case "link", "symlink" -> one(AccessKind.LINK, PathArgument.read(call, 1));
      case "linkat" -> one(AccessKind.LINK, PathArgument.readAt(call, 3));
      case "symlinkat" -> one(AccessKind.LINK, PathArgument.readAt(call, 2));
      case "chmod" -> one(AccessKind.CHMOD, PathArgument.read(call, 0));
      case "fchmodat" -> one(AccessKind.CHMOD, PathArgument.readAt(call, 1));
      case "fchmodat2" -> flagged(AccessKind.CHMOD, call, 3);
      case "unlink", "rmdir" -> one(AccessKind.DELETE, PathArgument.read(call, 0));
      case "unlinkat" -> one(AccessKind.DELETE, PathArgument.readAt(call, 1));
      case "rename" -> rename(PathArgument.read(call, 0), PathArgument.read(call, 1));
      case "renameat", "renameat2" ->
          rename(PathArgument.readAt(call, 1), PathArgument.readAt(call, 3));
      default -> throw new IllegalArgumentException(name);
    };
  }

  /** Tells process 1 to let further read-only calls on this path through without a notification. */
  void skipRepeatedReads(String name) {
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

  private static List<FileCall> one(AccessKind access, PathArgument path) {
    return List.of(new FileCall(access, path, !access.changesFolder));
  }

  private static List<FileCall> flagged(AccessKind access, SeccompNotification call, int flags)
      throws Errno {
    boolean follows = (call.argument(flags) & AT_NO_FOLLOW) == 0;
    return List.of(new FileCall(access, PathArgument.readAt(call, 1), follows));
  }

  private static List<FileCall> rename(PathArgument from, PathArgument to) {
    return List.of(
        new FileCall(AccessKind.RENAME, from, false), new FileCall(AccessKind.REPLACE, to, false));
  }

  private static List<FileCall> open(PathArgument path, long flags) {
    AccessKind access;
    if ((flags & PathArgument.PATH_ONLY) != 0) {
      access = AccessKind.LOOK;
    } else if ((flags & CREATE) != 0) {
      access = (flags & EXCLUSIVE) != 0 ? AccessKind.CREATE : AccessKind.WRITE;
    } else {
      access = (flags & (ACCESS_MODE | TRUNCATE)) != 0 ? AccessKind.CHANGE : AccessKind.READ;
    }
    boolean follows = !access.changesFolder && (flags & PathArgument.NO_FOLLOW) == 0;
    return List.of(new FileCall(access, path, follows));
  }
}
