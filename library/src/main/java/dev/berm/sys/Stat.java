package dev.berm.sys;

import dev.berm.text.FilePath;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * What a file is, without following a final link.
 *
 * @param allocated the bytes that it takes up on the disk
 * @param modified when its content last changed, in nanoseconds
 * @param changed when anything about it last changed, which no program can set
 */
public record Stat(
    Kind kind,
    int mode,
    int owner,
    long size,
    long allocated,
    long inode,
    long modified,
    long changed) {
  /** File types, by the number that both stat and folder entries use. */
  public enum Kind {
    FILE,
    FOLDER,
    LINK,
    SOCKET,
    PIPE,
    DEVICE,
    UNKNOWN;

    static Kind of(int type) {
      return switch (type) {
        case 8 -> FILE;
        case 4 -> FOLDER;
        case 10 -> LINK;
        case 12 -> SOCKET;
        case 1 -> PIPE;
        case 2, 6 -> DEVICE;
        default -> UNKNOWN;
      };
    }
  }

  /** Empty if the path is not there, or cannot be reached. */
  public static Optional<Stat> of(FilePath path) {
    return query(ExactFiles.CURRENT_FOLDER, path.toString(), 0x100 /* AT_SYMLINK_NOFOLLOW */);
  }

  public static Stat of(Fd fd) throws Errno {
    return query(fd.number(), "", 0x1000 /* AT_EMPTY_PATH */)
        .orElseThrow(() -> new Errno(Errno.EINVAL));
  }

  public static boolean exists(FilePath path) {
    return of(path).isPresent();
  }

  public static boolean is(FilePath path, Kind kind) {
    Optional<Stat> stat = of(path);
    return stat.isPresent() && stat.get().kind == kind;
  }

  private static Optional<Stat> query(int folder, String path, int flags) {
    try (Memory memory = new Memory()) {
      Memory.Block result = memory.block(256);
      if (Libc.STATX.attempt(folder, memory.string(path), flags, 0x7ff, result.address()) < 0) {
        return Optional.empty();
      }
      ByteBuffer statx = result.bytes();
      int mode = statx.getShort(28) & 0xffff;

      return Optional.of(
          new Stat(
              Kind.of(mode >> 12),
              mode & 07777,
              statx.getInt(20),
              statx.getLong(40),
              512 * statx.getLong(48),
              statx.getLong(32),
              time(statx, 112),
              time(statx, 96)));
    }
  }

  private static long time(ByteBuffer statx, int offset) {
    return statx.getLong(offset) * 1_000_000_000L + statx.getInt(offset + 8);
  }
}
