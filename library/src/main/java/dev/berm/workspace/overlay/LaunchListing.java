package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * The names on the host as a run starts, which show later what the user deleted meanwhile. A
 * background thread takes the listing, and folders that it did not reach in time are unknown. Edits
 * show in a file's ctime, so a run's start need not hash or copy the project.
 */
final class LaunchListing {
  private static final int VERSION = 1;

  /** One folder. If it had changed before it was listed, names may be missing. */
  private record Listing(long inode, int mode, boolean complete, Set<String> names) {}

  private final Map<FilePath, Listing> folders = new HashMap<>();
  private final long start;

  private LaunchListing(long start) {
    this.start = start;
  }

  /** Lists folders, the shallow ones first, until none is left or it is told to stop. */
  static void take(
      List<FilePath> roots, Set<FilePath> skipped, long start, FilePath file, BooleanSupplier stop)
      throws IOException {
    try (DataOutputStream out =
        new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file.nio())))) {
      out.writeInt(VERSION);
      Deque<FilePath> pending = new ArrayDeque<>(roots);
      while (!pending.isEmpty() && !stop.getAsBoolean()) {
        FilePath folder = pending.removeFirst();
        StringBuilder names = new StringBuilder();
        for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
          names.append(entry.name()).append('\0');
          if (entry.kind() == Stat.Kind.FOLDER && !skipped.contains(folder.child(entry.name()))) {
            pending.addLast(folder.child(entry.name()));
          }
        }
        Optional<Stat> stat = Stat.of(folder);
        if (stat.isPresent()) {
          writeText(out, folder.toString());
          out.writeLong(stat.get().inode());
          out.writeInt(stat.get().mode());
          out.writeBoolean(stat.get().changed() < start);
          writeText(out, names.toString());
        }
      }
    }
  }

  private static void writeText(DataOutputStream out, String text) throws IOException {
    byte[] bytes = OsText.encode(text);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  /** Reads the wanted folders. A missing or truncated file leaves more of them unknown. */
  static LaunchListing read(FilePath file, long start, Predicate<FilePath> wanted)
      throws IOException {
    LaunchListing listing = new LaunchListing(start);
    if (!Stat.exists(file)) {
      return listing;
    }
    try (DataInputStream in =
        new DataInputStream(new BufferedInputStream(Files.newInputStream(file.nio())))) {
      if (in.readInt() != VERSION) {
        return listing;
      }
      while (true) {
        FilePath folder = FilePath.of(OsText.decode(readBytes(in)));
        long inode = in.readLong();
        int mode = in.readInt();
        boolean complete = in.readBoolean();
        byte[] names = readBytes(in);
        if (wanted.test(folder)) {
          listing.folders.put(
              folder, new Listing(inode, mode, complete, new HashSet<>(OsText.words(names))));
        }
      }
    } catch (EOFException end) {
      return listing;
    }
  }

  private static byte[] readBytes(DataInputStream in) throws IOException {
    int length = in.readInt();
    byte[] bytes = in.readNBytes(Math.max(length, 0));
    if (bytes.length != length) {
      throw new EOFException();
    }
    return bytes;
  }

  /** Whether the path is known not to have been there. */
  boolean lacked(FilePath path) {
    Listing parent = folders.get(path.parent());
    if (parent == null) {
      return !path.isRoot() && lacked(path.parent());
    }
    return parent.complete && !parent.names.contains(path.name());
  }

  /** The fingerprint that a path had at the start, given what is there now. */
  String stampAtStart(FilePath path, Optional<Stat> now) {
    Listing own = folders.get(path);
    Listing parent = folders.get(path.parent());
    if (own != null) {
      return StatFingerprint.ofFolder(own.mode);
    }
    if (lacked(path)) {
      return StatFingerprint.ABSENT;
    }
    if (now.isEmpty()) {
      boolean listed = parent != null && parent.names.contains(path.name());
      return listed || mayHaveLost(path.parent())
          ? StatFingerprint.CHANGED
          : StatFingerprint.ABSENT;
    }
    // A file keeps its times when its folder is moved into the place of another.
    boolean swapped =
        parent != null && Stat.of(path.parent()).map(Stat::inode).orElse(0L) != parent.inode;
    boolean changed = swapped || now.get().changed() >= start;
    return changed && !now.get().isFolder() ? StatFingerprint.CHANGED : StatFingerprint.of(now);
  }

  private boolean mayHaveLost(FilePath folder) {
    Optional<Stat> stat = Stat.of(folder);
    return stat.isEmpty() ? mayHaveLost(folder.parent()) : stat.get().modified() >= start;
  }
}
