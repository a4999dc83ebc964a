package dev.berm.workspace.remote;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.FdStreams;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The protocol of {@code berm-guest copy}. The sides take turns. Berm gives the digests of the
 * folders that it knows, and the remote lists every folder, parents first. Then Berm makes all of
 * its requests, and the remote answers them in order. Z ends each sequence.
 *
 * <pre>
 * folder    D path mode digest known               unless known, its other entries follow:
 *           E name mode size mtime inode ctime
 * to send   R path                                 removes a tree
 *           P path mode [mtime] [chunks]           makes an entry
 *           L path                                 answer: the folder
 * to fetch  H path                                 answer: H hash; a turn of their own
 *           G path                                 answer: C size content
 * failure   ! errno path                           in place of any answer
 * </pre>
 *
 * Everything that the remote says is checked, since a sandbox may control it.
 */
public final class CopyChannel {
  static final int CHUNK = 1 << 16;
  static final int PATH_MAX = 4096;

  /** The user is told of a transfer of this size, since it takes a while. */
  static final long NOTABLE_BYTES = 100 << 20;

  private static final int MAX_PATHS = 2_000_000;
  private static final int MAX_PATH_BYTES = 256 << 20;
  private static final Set<String> NO_NAMES = Set.of("", ".", "..");
  private static final int ESTALE = 116;

  /** The remote or the connection to it has failed, and not this machine. */
  static final class RemoteFailure extends IOException {
    RemoteFailure(String message) {
      super(message);
    }
  }

  /** A folder as the remote has it. Its files are left out if they are as in the manifest. */
  record Listed(FilePath path, int mode, Stamp digest, Optional<Map<String, CopyEntry>> files) {}

  private interface Writing {
    void run() throws IOException;
  }

  private final DataInputStream in;
  private final DataOutputStream out;
  private long pathBytes;
  private int paths;

  public CopyChannel(DataInputStream in, DataOutputStream out) {
    this.in = in;
    this.out = out;
  }

  CopyChannel(Fd socket) {
    this(FdStreams.input(socket), FdStreams.output(socket, true));
  }

  /** Each path comes once, and after the folder that holds it. */
  Map<FilePath, Listed> readListing(Map<FilePath, CopyFolder> known) throws RemoteFailure {
    write(() -> {
      out.writeInt(known.size());
      for (CopyFolder folder : known.values()) {
        out.writeLong(folder.digest.first());
        out.writeLong(folder.digest.second());
      }
      out.flush();
    });
    Map<FilePath, Listed> listing = new LinkedHashMap<>();
    try {
      while (next('D')) {
        Listed folder = folder();
        FilePath path = folder.path;
        Listed parent = listing.get(path.parent());
        CopyFolder before = known.get(path);
        require(
            parent == null
                ? path.isRoot()
                : !parent.files.orElse(Map.of()).containsKey(path.name()),
            "order of paths");
        require(listing.put(path, folder) == null, "path");
        require(
            folder.files.isPresent() || (before != null && before.digest.matches(folder.digest)),
            "digest");
      }
    } catch (IOException e) {
      throw failure(e);
    }
    paths = 0;
    pathBytes = 0;
    return listing;
  }

  private Listed folder() throws IOException {
    String text = text(0);
    FilePath path = FilePath.of(text);
    require(path.toString().equals(text), "path");
    int mode = CopyEntry.FOLDER | (in.readInt() & 07777);
    Stamp digest = new Stamp(true, in.readLong(), in.readLong());
    if (in.readBoolean()) {
      return new Listed(path, mode, digest, Optional.empty());
    }
    Map<String, CopyEntry> files = new LinkedHashMap<>();
    while (next('E')) {
      String name = text(text.length());
      require(name.indexOf('/') < 0 && !NO_NAMES.contains(name), "path");
      CopyEntry entry =
          new CopyEntry(in.readInt(), in.readLong(), in.readLong(), stamp(), Stamp.UNKNOWN);
      require(!entry.isFolder() && entry.size() >= 0 && files.put(name, entry) == null, "entry");
    }
    return new Listed(path, mode, digest, Optional.of(files));
  }

  void list(FilePath folder) throws RemoteFailure {
    write(() -> request('L', folder));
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

  void askHash(FilePath path) throws RemoteFailure {
    write(() -> request('H', path));
  }

  Stamp readHash() throws RemoteFailure {
    try {
      require(next('H'), "answer");
      return new Stamp(true, in.readLong(), in.readLong());
    } catch (IOException e) {
      throw failure(e);
    }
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

  Listed readFolder() throws RemoteFailure {
    try {
      require(next('D'), "answer");
      return folder();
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
      String path = text(0);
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

  /** Counts the path against the limits, with the length of the folder that it is in. */
  private String text(int folderLength) throws IOException {
    byte[] bytes = new byte[in.readUnsignedShort()];
    require(folderLength + bytes.length < PATH_MAX, "path");
    in.readFully(bytes);
    pathBytes += folderLength + bytes.length;
    if (++paths > MAX_PATHS || pathBytes > MAX_PATH_BYTES) {
      throw new RemoteFailure("the copy there has too many new files");
    }
    String text = OsText.decode(bytes);
    require(text.indexOf(0) < 0, "path");
    return text;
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
