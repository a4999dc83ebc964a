package dev.berm.core.os;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a file is, without following a final link.
 *
 * @param allocated the bytes that it takes up on the disk
 * @param modified when its content last changed, in nanoseconds
 * @param changed when anything about it last changed, which no program can set
 * @param born when it was made, or 0 if the file system does not say
 * @param links how many names it has
 */
public record Stat(
    Kind kind,
    int mode,
    int owner,
    long size,
    long allocated,
    long inode,
    long modified,
    long changed,
    long born,
    int links,
    int group,
    long device) {
  /** File types, by the number that both stat and folder entries use. */
  public enum Kind {
    FILE,
    FOLDER,
    LINK,
    SOCKET,
    PIPE,
    DEVICE,
    UNKNOWN;

    public static Kind of(int type) {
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

  public boolean isFile() {
    return kind == Kind.FILE;
  }

  public boolean isFolder() {
    return kind == Kind.FOLDER;
  }

  /** The mode without its set-id and sticky bits. */
  public int permissions() {
    return mode & 0777;
  }

  /** An inode's number passes on to a new file, but not its time of birth. */
  public boolean isSameFile(Stat other) {
    return inode == other.inode && born == other.born;
  }

  /** Empty if the path is not there, or cannot be reached. */
  public static Optional<Stat> of(FilePath path) {
    return query(NoFollowFiles.CURRENT_FOLDER, path.toString(), 0x100 /* AT_SYMLINK_NOFOLLOW */);
  }

  public static Optional<Stat> at(Fd folder, String relative) {
    return query(folder.number(), relative, 0x100 /* AT_SYMLINK_NOFOLLOW */);
  }

  public static Stat of(Fd fd) throws Errno {
    return query(fd.number(), "", 0x1000 /* AT_EMPTY_PATH */)
        .orElseThrow(() -> new Errno(Errno.EINVAL));
  }

  public static boolean exists(FilePath path) {
    return of(path).isPresent();
  }

  public static boolean isFolder(FilePath path) {
    return is(path, Kind.FOLDER);
  }

  public static boolean is(FilePath path, Kind kind) {
    Optional<Stat> stat = of(path);
    return stat.isPresent() && stat.get().kind == kind;
  }

  private static Optional<Stat> query(int folder, String path, int flags) {
    long[] statx = new long[18]; // little-endian, so the first of two halves is the low one
    long function = Libc.STATX.address();
    if (function == 0 || !Native.statx(function, folder, OsText.encode(path), flags, statx)) {
      return Optional.empty();
    }
    int mode = (int) (statx[3] >>> 32) & 0xffff;
    return Optional.of(
        new Stat(
            Kind.of(mode >> 12),
            mode & 07777,
            (int) (statx[2] >>> 32),
            statx[5],
            512 * statx[6],
            statx[4],
            time(statx, 14),
            time(statx, 12),
            (statx[0] & 0x800 /* STATX_BTIME */) == 0 ? 0 : time(statx, 10),
            (int) statx[2],
            (int) statx[3],
            statx[17]));
  }

  private static long time(long[] statx, int index) {
    return statx[index] * 1_000_000_000L + (int) statx[index + 1];
  }

  /** The path itself, or the closest above it that exists. */
  public static FilePath nearestExisting(FilePath path) {
    return exists(path) || path.isRoot() ? path : nearestExisting(path.parent());
  }

  /** Written out, because linking a record's generated equals costs a run megabytes of memory. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Stat that
        && kind == that.kind
        && mode == that.mode
        && owner == that.owner
        && size == that.size
        && allocated == that.allocated
        && inode == that.inode
        && modified == that.modified
        && changed == that.changed;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(inode ^ changed);
  }
}
