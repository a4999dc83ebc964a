package dev.berm.workspace.remote;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.Sha256;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * One entry of a remote copy.
 *
 * @param mode st_mode, with the type
 * @param there its inode and ctime on the remote, which no sandbox can set back
 * @param origin the local content that it equals
 */
public record CopyEntry(int mode, long size, long modified, Stamp there, Stamp origin) {
  public static final int FILE = 0100000;
  public static final int FOLDER = 0040000;
  public static final int LINK = 0120777;

  /** Identifies one version of a file: by its inode and ctime, or by 128 bits of its SHA-256. */
  public record Stamp(boolean isHash, long first, long second) {
    /** Matches nothing. */
    public static final Stamp UNKNOWN = new Stamp(false, 0, 0);

    static final Stamp OF_NOTHING = new Stamp(true, 0, 0);

    static Stamp of(Stat stat) {
      return new Stamp(false, stat.inode(), stat.changed());
    }

    /** Unknown for a link, and for a file that cannot be read. */
    static Stamp ofContent(FilePath file, long size) {
      byte[] chunk = new byte[Math.clamp(size, 1, CopyChannel.CHUNK)];
      try (Fd fd = NoFollowFiles.open(file);
          InputStream content = fd.stream(0, size)) {
        Stamp hash = OF_NOTHING;
        for (int length; (length = content.readNBytes(chunk, 0, chunk.length)) > 0; ) {
          hash = hash.then(chunk, length);
        }
        return hash;
      } catch (IOException _) {
        return UNKNOWN;
      }
    }

    /** The hash of the content so far, and one more chunk. */
    Stamp then(byte[] chunk, int length) {
      ByteBuffer all = ByteBuffer.allocate(16 + length).putLong(first).putLong(second);
      ByteBuffer hash = ByteBuffer.wrap(Sha256.of(all.put(chunk, 0, length).array()));
      return new Stamp(true, hash.getLong(), hash.getLong());
    }

    boolean matches(Stamp other) {
      return second != 0
          && second == other.second
          && first == other.first
          && isHash == other.isHash;
    }
  }

  Stat.Kind kind() {
    return Stat.Kind.of(mode >> 12);
  }

  boolean isFolder() {
    return kind() == Stat.Kind.FOLDER;
  }

  static CopyEntry ofFolder(int mode) {
    return new CopyEntry(mode, 0, 0, Stamp.UNKNOWN, Stamp.UNKNOWN);
  }

  /** Whether the remote still has this, given what it lists now. */
  boolean isUnchangedIn(CopyEntry listed) {
    return mode == listed.mode && (isFolder() || there.matches(listed.there));
  }

  CopyEntry with(Stamp newOrigin) {
    return new CopyEntry(mode, size, modified, there, newOrigin);
  }
}
