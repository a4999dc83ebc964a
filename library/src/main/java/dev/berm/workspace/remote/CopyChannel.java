package dev.berm.workspace.remote;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The protocol of {@code berm-guest copy}. The sides take turns, and each turn ends with Z. The
 * remote lists its tree, Berm makes all of its requests, and the remote answers them in order.
 *
 * <pre>
 * listing   E mode size mtime inode ctime path     parents first
 * to send   R path                                 removes a tree; no answer
 *           P path mode [mtime] [chunks]           answer: S inode ctime
 * to fetch  G path                                 answer: C size content
 * failure   ! errno path                           in place of any answer
 * </pre>
 *
 * Everything that the remote says is checked, since a sandbox may control it.
 */
public final class CopyChannel {
  static final int CHUNK = 1 << 16;

  /** The longest path that is copied, in bytes. With one more name it still fits PATH_MAX. */
  static final int MAX_PATH = 3800;

  static final int MAX_ENTRIES = 2_000_000;

  private static final int MAX_ALL_PATHS = 256 << 20;
  static final int PATH_MAX = 4096;
  private static final int ESTALE = 116;

  /** The remote or the connection to it has failed, and not this machine. */
  static final class RemoteFailure extends IOException {
    RemoteFailure(String message) {
      super(message);
    }
  }

  private interface Writing {
    void run() throws IOException;
  }

  private final DataInputStream in;
  private final DataOutputStream out;
  private long pathBytes;

  public CopyChannel(DataInputStream in, DataOutputStream out) {
    this.in = in;
    this.out = out;
  }

  CopyChannel(Fd socket) {
    this(FdStreams.input(socket), FdStreams.output(socket, true));
  }

  /** Each path comes once, and after the folder that holds it. */
  Map<FilePath, CopyEntry> readListing() throws RemoteFailure {
    Map<FilePath, CopyEntry> listing = new LinkedHashMap<>();
    try {
      while (next('E')) {
        CopyEntry entry =
            new CopyEntry(in.readInt(), in.readLong(), in.readLong(), stamp(), Stamp.UNKNOWN);
        String text = text();
        FilePath path = FilePath.of(text);
        CopyEntry parent = listing.get(path.parent());
        require(path.toString().equals(text) && !path.isRoot() && text.indexOf(0) < 0, "path");
        require(parent == null ? path.parent().isRoot() : parent.isFolder(), "order of paths");
        require(entry.size() >= 0 && listing.put(path, entry) == null, "entry");
        if (listing.size() > MAX_ENTRIES || pathBytes > MAX_ALL_PATHS) {
          throw new RemoteFailure("the copy there has too many files");
        }
      }
    } catch (IOException e) {
      throw failure(e);
    }
    return listing;
  }

  void remove(FilePath path) throws RemoteFailure {
    write(() -> request('R', path));
  }

  /** A link's target follows as one chunk. A file's chunks follow, and then an empty one. */
  void put(FilePath path, CopyEntry entry) throws RemoteFailure {
    write(() -> {
      request('P', path);
      out.writeInt(entry.mode());
      if (entry.kind() == Stat.Kind.FILE) {
        out.writeLong(entry.modified());
      }
    });
  }

  void putChunk(byte[] content, int length) throws RemoteFailure {
    write(() -> {
      out.writeInt(length);
      out.write(content, 0, length);
    });
  }

  void get(FilePath path) throws RemoteFailure {
    write(() -> request('G', path));
  }

  void endRequests() throws RemoteFailure {
    write(() -> {
      out.write('Z');
      out.flush();
    });
  }

  Stamp readStamp() throws RemoteFailure {
    try {
      require(next('S'), "answer");
      return stamp();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** The size is that of the listing, so that no content is endless. */
  void startContent(FilePath path, long size) throws RemoteFailure {
    try {
      require(next('C'), "answer");
      if (in.readLong() != size) {
        throw new RemoteFailure(path + " is still changing there");
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  void readContent(byte[] into, int length) throws RemoteFailure {
    try {
      in.readFully(into, 0, length);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  void readEnd() throws RemoteFailure {
    try {
      require(!next('Z'), "answer");
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private void request(char tag, FilePath path) throws IOException {
    byte[] bytes = OsText.encode(path.toString());
    out.write(tag);
    out.writeShort(bytes.length);
    out.write(bytes);
  }

  private void write(Writing writing) throws RemoteFailure {
    try {
      writing.run();
    } catch (IOException e) {
      readEnd(); // throws the remote's own report, if it has made one
      throw failure(e);
    }
  }

  /** Returns false at the end of the remote's turn. */
  private boolean next(char expected) throws IOException {
    int tag = in.readUnsignedByte();
    if (tag == '!') {
      int errno = in.readInt();
      String path = text();
      require(errno > 0 && errno < 256, "error");
      throw new RemoteFailure(
          switch (errno) {
            case ESTALE -> "the copy there is gone";
            case Errno.EBUSY -> "a sandbox is still running there";
            default -> new Errno(errno).getMessage() + " there, at " + path;
          });
    }
    require(tag == expected || tag == 'Z', "answer");
    return tag != 'Z';
  }

  private Stamp stamp() throws IOException {
    return new Stamp(false, in.readLong(), in.readLong());
  }

  private String text() throws IOException {
    byte[] bytes = new byte[in.readUnsignedShort()];
    require(bytes.length < PATH_MAX, "path");
    in.readFully(bytes);
    pathBytes += bytes.length;
    return OsText.decode(bytes);
  }

  static void require(boolean valid, String what) throws RemoteFailure {
    if (!valid) {
      throw new RemoteFailure("the other machine has sent an invalid " + what);
    }
  }

  private static RemoteFailure failure(IOException cause) {
    return cause instanceof RemoteFailure known
        ? known
        : new RemoteFailure("the connection has ended");
  }
}
