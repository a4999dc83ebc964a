package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * A system call that the gate is about to make. Its paths are real ones.
 *
 * @param source the old name of a rename or hard link, or a symbolic link's text; empty for a file
 *     that has no name
 * @param mode the new permission bits, for a change of mode
 * @param sourceType what is at the old name, as the sandbox sees it
 * @param byHead whether the path passes through a folder that counts as a git folder only because
 *     it has a HEAD
 * @param locked whether the gate holds its lock on names, which stops every run from creating,
 *     renaming or removing anything until this call is made
 */
record GateRequest(
    Operation operation,
    FilePath path,
    String source,
    int flags,
    int mode,
    Optional<Stat.Kind> sourceType,
    Optional<Stat.Kind> type,
    boolean byHead,
    boolean locked) {

  /** As the gate's C code names them. */
  enum Operation {
    OPEN,
    MKDIR,
    MKNOD,
    SYMLINK,
    UNLINK,
    RMDIR,
    RENAME,
    LINK,
    TRUNCATE,
    MODE,
    OWNER,
    TIMES,
    ATTRIBUTE
  }

  private static final int ACCESS_MODE = 3;
  private static final int CREATE = 0x40;
  private static final int EXCLUSIVE = 0x80;
  private static final int TRUNCATE = 0x200;
  private static final int NO_REPLACE = 1;
  private static final int EXCHANGE = 2;

  /** From OPERATION TARGET SOURCE FLAGS MODE SOURCE-TYPE TARGET-TYPE and both git folders. */
  static GateRequest of(List<String> words, boolean locked) {
    return new GateRequest(
        Operation.valueOf(words.get(0).toUpperCase(Locale.ROOT)),
        FilePath.of(words.get(1)),
        words.get(2),
        Integer.parseUnsignedInt(words.get(3)),
        Integer.parseInt(words.get(4)),
        typeOf(Integer.parseInt(words.get(5))),
        typeOf(Integer.parseInt(words.get(6))),
        isByHead(words.get(7)) || isByHead(words.get(8)),
        locked);
  }

  private static boolean isByHead(String gitFolder) {
    return !gitFolder.isEmpty() && !GitPath.isNamedGit(FilePath.of(gitFolder));
  }

  private static Optional<Stat.Kind> typeOf(int mode) {
    return mode == 0 ? Optional.empty() : Optional.of(Stat.Kind.of(mode >> 12));
  }

  boolean exists() {
    return type.isPresent();
  }

  boolean is(Stat.Kind kind) {
    return type.equals(Optional.of(kind));
  }

  boolean is(Operation wanted) {
    return operation == wanted;
  }

  boolean sourceIs(Stat.Kind kind) {
    return sourceType.equals(Optional.of(kind));
  }

  Optional<FilePath> from() {
    boolean named = operation == Operation.RENAME || operation == Operation.LINK;
    return named && !source.isEmpty() ? Optional.of(FilePath.of(source)) : Optional.empty();
  }

  boolean onlyReads() {
    return operation == Operation.OPEN && exists() && (flags & (ACCESS_MODE | TRUNCATE)) == 0;
  }

  boolean truncates() {
    return operation == Operation.OPEN && (flags & TRUNCATE) != 0;
  }

  /** Whether the call opens an existing file without O_TRUNC. */
  boolean opensContent() {
    return operation == Operation.OPEN && is(Stat.Kind.FILE) && !truncates();
  }

  boolean exchanges() {
    return operation == Operation.RENAME && (flags & EXCHANGE) != 0;
  }

  /** Whether the call creates the path if it does not exist. */
  boolean creates() {
    return switch (operation) {
      case OPEN -> (flags & CREATE) != 0;
      case MKDIR, MKNOD, SYMLINK, RENAME, LINK -> true;
      default -> false;
    };
  }

  /** Whether the call fails with EEXIST if the name is taken. */
  boolean needsFreeName() {
    return switch (operation) {
      case OPEN -> creates() && (flags & EXCLUSIVE) != 0;
      case RENAME -> (flags & NO_REPLACE) != 0;
      default -> creates();
    };
  }

  /** Whether the path is a symbolic link before or after the call. */
  boolean concernsLink() {
    return operation == Operation.SYMLINK || sourceIs(Stat.Kind.LINK) || is(Stat.Kind.LINK);
  }
}
