package dev.berm.git;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.sys.ExactFiles;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The files that a repository tracks. The sandbox can write the index, so it is only a claim. */
public final class GitIndex {
  private static final int MAX_SIZE = 256 << 20;
  private static final int STAT_FIELDS = 40;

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
      index.parse(ByteBuffer.wrap(ExactFiles.read(file, MAX_SIZE).orElse(new byte[0])), wanted);
    } catch (IOException
        | BufferUnderflowException
        | IllegalArgumentException
        | IndexOutOfBoundsException e) {
      index.blobs.clear();
    }
    return index;
  }

  private void parse(ByteBuffer in, Set<String> wanted) {
    if (in.getInt() != 0x44495243 /* DIRC */) {
      return;
    }
    List<String> folders = wanted.stream().filter(path -> path.endsWith("/")).toList();
    int version = in.getInt();
    ByteBuffer name = ByteBuffer.allocate(1 << 16);
    byte[] hash = new byte[sha256 ? 32 : 20];
    for (int count = in.getInt(); count > 0; count--) {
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
      if (wanted.contains(path)) {
        blobs.put(path, HexFormat.of().formatHex(hash));
      }
      for (String folder : folders) {
        if (path.startsWith(folder)) {
          blobs.put(folder, "");
        }
      }
    }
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
