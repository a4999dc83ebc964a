package dev.berm.git;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.sys.ExactFiles;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The files that a repository tracks. The sandbox can write the index, so it is only a claim. */
public final class GitIndex {
  private static final int MAX_SIZE = 256 << 20;
  private static final int STAT_FIELDS = 40;

  private static final int SIGNATURE = 0x44495243; // DIRC
  private static final int LINK_EXTENSION = 0x6c696e6b;

  /** An entry, and its place among all the entries of its file. */
  private record Entry(int place, String path, String blob) {}

  private final Map<String, String> blobs = new HashMap<>();
  private final boolean sha256;

  private GitIndex(boolean sha256) {
    this.sha256 = sha256;
  }

  /**
   * Keeps the wanted paths only; a folder ends with a slash. An index that cannot be read tracks
   * nothing.
   */
  static GitIndex read(FilePath file, boolean sha256, Set<String> wanted) {
    GitIndex index = new GitIndex(sha256);
    try {
      ByteBuffer in = content(file);
      List<Entry> entries = index.entries(in, wanted);
      index
          .joinShared(file.parent(), in, entries, wanted)
          .forEach(entry -> index.keep(entry, wanted));
    } catch (IOException
        | BufferUnderflowException
        | IllegalArgumentException
        | IndexOutOfBoundsException e) {
      index.blobs.clear();
    }
    return index;
  }

  private static ByteBuffer content(FilePath file) throws IOException {
    return ByteBuffer.wrap(ExactFiles.read(file, MAX_SIZE).orElse(new byte[0]));
  }

  /** The wanted entries, and the nameless ones by which a split index replaces shared entries. */
  private List<Entry> entries(ByteBuffer in, Set<String> wanted) throws IOException {
    if (in.getInt() != SIGNATURE) {
      throw new IOException("not an index");
    }
    List<Entry> entries = new ArrayList<>();
    List<String> folders = wanted.stream().filter(path -> path.endsWith("/")).toList();
    int version = in.getInt();
    ByteBuffer name = ByteBuffer.allocate(1 << 16);
    byte[] hash = new byte[sha256 ? 32 : 20];
    for (int count = in.getInt(), place = 0; place < count; place++) {
      int start = in.position();
      in.position(start + STAT_FIELDS).get(hash);
      if ((in.getShort() & 0x4000) != 0) {
        in.getShort(); // extended flags
      }
      // Version 4 stores how much of the previous name to drop, and pads nothing.
      name.position(version == 4 ? name.position() - varint(in) : 0);
      for (byte b; (b = in.get()) != 0 && name.hasRemaining(); ) {
        name.put(b);
      }
      if (version != 4) {
        in.position(start + ((in.position() - start + 7) & ~7));
      }
      String path = OsText.decode(name.array(), 0, name.position());
      if (path.isEmpty()
          || wanted.contains(path)
          || (!folders.isEmpty() && folders.stream().anyMatch(path::startsWith))) {
        entries.add(new Entry(place, path, HexFormat.of().formatHex(hash)));
      }
    }
    return entries;
  }

  private void keep(Entry entry, Set<String> wanted) {
    String path = entry.path;
    if (wanted.contains(path)) {
      blobs.put(path, entry.blob);
    }
    for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
      blobs.put(path.substring(0, slash + 1), "");
    }
  }

  /** With core.splitIndex most entries are in a second file, which this one amends. */
  private List<Entry> joinShared(
      FilePath folder, ByteBuffer in, List<Entry> own, Set<String> wanted) throws IOException {
    byte[] hash = new byte[sha256 ? 32 : 20];
    while (in.remaining() > hash.length + 8) {
      int extension = in.getInt();
      ByteBuffer body = in.slice(in.position() + 4, in.getInt());
      in.position(in.position() + body.remaining());
      if (extension == LINK_EXTENSION && body.get(hash).hasRemaining()) {
        BitSet deleted = bitmap(body);
        BitSet replaced = bitmap(body);
        List<Entry> all = new ArrayList<>();
        FilePath shared = folder.child("sharedindex." + HexFormat.of().formatHex(hash));
        for (Entry entry : entries(content(shared), wanted)) {
          if (replaced.get(entry.place)) {
            all.add(
                new Entry(
                    entry.place,
                    entry.path,
                    own.get(replaced.get(0, entry.place).cardinality()).blob));
          } else if (!deleted.get(entry.place)) {
            all.add(entry);
          }
        }
        all.addAll(own);
        return all;
      }
    }
    return own;
  }

  /** Git's EWAH form: a marker gives a run of equal words, and how many plain words follow it. */
  private static BitSet bitmap(ByteBuffer in) throws IOException {
    BitSet bits = new BitSet();
    in.getInt(); // the number of bits
    long at = 0;
    for (long words = in.getInt(); words > 0; words--) {
      long marker = in.getLong();
      long end = at + 64 * (marker >>> 1 & 0xffffffffL);
      if (end > MAX_SIZE / STAT_FIELDS) {
        throw new IOException("more bits than an index has entries");
      }
      bits.set((int) at, (int) end, (marker & 1) != 0);
      at = end;
      for (long plain = marker >>> 33; plain > 0; plain--, words--) {
        long word = in.getLong();
        for (int bit = 0; bit < 64; bit++) {
          bits.set((int) at++, (word >>> bit & 1) != 0);
        }
      }
    }
    in.getInt(); // where the last marker is
    return bits;
  }

  private static int varint(ByteBuffer in) {
    int b = in.get();
    int value = b & 0x7f;
    while (b < 0) {
      b = in.get();
      value = ((value + 1) << 7) | (b & 0x7f);
    }
    return value;
  }

  public boolean tracks(String path) {
    return blobs.containsKey(path);
  }

  /** Whether the index holds exactly this content, which nobody can claim without knowing it. */
  public boolean holds(String path, byte[] content) {
    byte[] header = ("blob " + content.length + "\0").getBytes(US_ASCII);
    return Digest.of(sha256 ? "SHA-256" : "SHA-1", header, content).equals(blobs.get(path));
  }
}
