package dev.berm.git.format;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The files that hold a git folder's refs and reflogs, by their paths in that folder. The content
 * may be stored elsewhere, so a view can show an earlier state or an overlay.
 */
public final class RefView {
  private static final int VERSION = 1;

  private interface Source {
    Optional<byte[]> read() throws IOException;
  }

  private final NavigableMap<String, Source> files = new TreeMap<>();

  /** Fails on a symbolic link, behind which git could find refs that this view lacks. */
  public static RefView of(FilePath gitFolder) throws IOException {
    RefView view = new RefView();
    for (String name : RefFiles.TOPS) {
      Optional<Stat> stat = Stat.of(gitFolder.child(name));
      if (stat.isPresent()) {
        view.add(gitFolder, name, stat.get().kind());
      }
    }
    return view;
  }

  private void add(FilePath gitFolder, String name, Stat.Kind kind) throws IOException {
    FilePath path = gitFolder.resolve(name);
    if (kind == Stat.Kind.FOLDER) {
      for (NoFollowFiles.Entry entry : list(path)) {
        add(gitFolder, name + "/" + entry.name(), entry.kind());
      }
    } else if (RefFiles.isStorage(name)) {
      if (kind != Stat.Kind.FILE) {
        throw new IOException(path + " is neither a file nor a folder");
      }
      put(name, path);
    }
  }

  /** Git removes a folder of refs once it is empty. */
  private static List<NoFollowFiles.Entry> list(FilePath folder) throws Errno {
    try {
      return NoFollowFiles.list(folder);
    } catch (Errno e) {
      if (e.isAbsence()) {
        return List.of();
      }
      throw e;
    }
  }

  /** The paths of the files that give refs their values, which leaves out the log files. */
  public List<String> valueFiles() {
    return files.keySet().stream().filter(name -> !name.startsWith(RefFiles.LOGS)).toList();
  }

  public RefView copy() {
    RefView copy = new RefView();
    copy.files.putAll(files);
    return copy;
  }

  public void put(String name, FilePath file) {
    files.put(name, () -> NoFollowFiles.read(file, RefFiles.MAX_FILE));
  }

  public void put(String name, byte[] content) {
    files.put(name, () -> Optional.of(content));
  }

  /** Puts a file there, or with none, removes the file but not a folder of that name. */
  public void set(String name, Optional<FilePath> file) {
    if (file.isPresent()) {
      put(name, file.get());
    } else if (has(name)) {
      remove(name);
    }
  }

  /** Removes a file, or a folder with all that is in it. */
  public void remove(String name) {
    files.remove(name);
    beneath(name).clear();
  }

  public boolean has(String name) {
    return files.containsKey(name);
  }

  /** The paths of the files in a folder, at any depth. */
  public NavigableSet<String> beneath(String folder) {
    return files.navigableKeySet().subSet(folder + "/", true, folder + "0", false);
  }

  public Optional<byte[]> read(String name) throws IOException {
    Source source = files.get(name);
    return source == null ? Optional.empty() : source.read();
  }

  /**
   * Serializes the files, leaving out all reflogs but the stash's. Loose refs are read before
   * packed-refs, so a ref that git is packing appears in at least one.
   */
  public byte[] archive() throws IOException {
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(archive);
    out.writeInt(VERSION);
    for (Map.Entry<String, Source> file : files.descendingMap().entrySet()) {
      String name = file.getKey();
      if (!name.startsWith(RefFiles.LOGS) || name.equals(RefFiles.LOGS + RefFiles.STASH)) {
        Optional<byte[]> content = file.getValue().read();
        if (content.isPresent()) {
          writePart(out, OsText.encode(name));
          writePart(out, content.get());
        }
      }
      if (archive.size() > RefFiles.MAX_FILE) {
        throw new IOException("too many refs");
      }
    }
    return archive.toByteArray();
  }

  private static void writePart(DataOutputStream out, byte[] part) throws IOException {
    out.writeInt(part.length);
    out.write(part);
  }

  public static RefView ofArchive(FilePath file) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(NoFollowFiles.readOrEmpty(file, RefFiles.MAX_FILE));
    if (in.remaining() < Integer.BYTES || in.getInt() != VERSION) {
      throw new IOException("a copy of refs in an unknown format");
    }
    RefView view = new RefView();
    while (in.hasRemaining()) {
      view.put(OsText.decode(part(in)), part(in));
    }
    return view;
  }

  private static byte[] part(ByteBuffer in) throws IOException {
    int length = in.remaining() < Integer.BYTES ? -1 : in.getInt();
    if (length < 0 || length > in.remaining()) {
      throw new IOException("a copy of refs that is cut short");
    }
    byte[] part = new byte[length];
    in.get(part);
    return part;
  }
}
