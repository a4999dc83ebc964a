package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFiles;
import dev.berm.os.OpenFolders;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Puts loose objects into one pack, without deltas. Large or damaged ones stay loose. */
public final class PackWriter {
  private static final int MAX_OBJECT = 1 << 20;
  private static final long MAX_PACK = Integer.MAX_VALUE - 4L * MAX_OBJECT; // for short offsets
  private static final int SIGNATURE = 0x5041434b; // PACK
  private static final int HEADER = 12;
  private static final List<String> TYPES = List.of("", "commit", "tree", "blob", "tag");

  private final FilePath objects;
  private final int[] fanOut = new int[256];
  private final ByteArrayOutputStream ids = new ByteArrayOutputStream();
  private final ByteArrayOutputStream sums = new ByteArrayOutputStream();
  private final ByteArrayOutputStream offsets = new ByteArrayOutputStream();
  private final byte[] plain = new byte[MAX_OBJECT];
  private final byte[] packed = new byte[2 * MAX_OBJECT];
  private ObjectFormat format = ObjectFormat.SHA1;
  private int count;
  private long size = HEADER;

  /** Takes a folder of objects that nothing else uses meanwhile. */
  public PackWriter(FilePath objects) {
    this.objects = objects;
  }

  /** Writes the pack and its index into a folder, and returns the name that they share. */
  public String write(FilePath folder) throws IOException {
    FilePath draft = folder.child("draft");
    try (Fd file = NoFollowFiles.createSeekable(draft);
        Inflater inflater = new Inflater();
        Deflater deflater = new Deflater()) {
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      out.write(new byte[HEADER]);
      for (int first = 0; first < fanOut.length; first++) {
        String prefix = HexFormat.of().toHexDigits((byte) first);
        for (String name : GitObjects.looseNames(objects.child(prefix))) {
          add(prefix + name, inflater, deflater, out);
          if (out.size() >= MAX_OBJECT) {
            file.write(out.toByteArray());
            out.reset();
          }
        }
        fanOut[first] = count;
      }
      file.write(out.toByteArray());
      OpenFiles.writeAtStart(
          file, ByteBuffer.allocate(HEADER).putInt(SIGNATURE).putInt(2).putInt(count).array());
    }
    byte[] hash = appendHash(draft);
    String name = "pack-" + HexFormat.of().formatHex(hash);
    NoFollowDirs.move(draft, folder.child(name + ".pack"));
    ByteBuffer header = ByteBuffer.allocate(Long.BYTES + Integer.BYTES * fanOut.length);
    header.putLong(PackIndex.VERSION_2).asIntBuffer().put(fanOut);
    try (Fd index = NoFollowFiles.create(folder.child(name + ".idx"))) {
      for (byte[] part :
          List.of(
              header.array(), ids.toByteArray(), sums.toByteArray(), offsets.toByteArray(), hash)) {
        index.write(part);
      }
    }
    appendHash(folder.child(name + ".idx"));
    return name;
  }

  private void add(String id, Inflater inflater, Deflater deflater, ByteArrayOutputStream out) {
    int length =
        GitObjects.isId(id) && (count == 0 || ObjectFormat.ofId(id) == format) && size < MAX_PACK
            ? inflate(id, inflater)
            : 0;
    String start = new String(plain, 0, Math.min(length, 32), ISO_8859_1);
    int body = start.indexOf('\0') + 1;
    int type = TYPES.indexOf(start.substring(0, Math.max(0, start.indexOf(' '))));
    if (type <= 0 || !start.startsWith(TYPES.get(type) + " " + (length - body) + "\0")) {
      return;
    }
    int used = 0;
    int next = type << 4 | ((length - body) & 15);
    for (int rest = (length - body) >> 4; rest != 0; rest >>= 7) {
      packed[used++] = (byte) (next | 0x80);
      next = rest & 0x7f;
    }
    packed[used++] = (byte) next;
    deflater.reset();
    deflater.setInput(plain, body, length - body);
    deflater.finish();
    while (!deflater.finished()) {
      used += deflater.deflate(packed, used, packed.length - used);
    }
    CRC32 sum = new CRC32();
    sum.update(packed, 0, used);
    out.write(packed, 0, used);
    ids.writeBytes(HexFormat.of().parseHex(id));
    sums.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt((int) sum.getValue()).array());
    offsets.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt((int) size).array());
    format = ObjectFormat.ofId(id);
    size += used;
    count++;
  }

  /** Returns the length of the object with its header, or 0 if it is to stay loose. */
  private int inflate(String id, Inflater inflater) {
    try {
      inflater.reset();
      inflater.setInput(
          NoFollowFiles.readOrEmpty(objects.resolve(GitObjects.loosePath(id)), MAX_OBJECT));
      int length = inflater.inflate(plain);
      return inflater.finished() ? length : 0;
    } catch (IOException | DataFormatException e) {
      return 0;
    }
  }

  private byte[] appendHash(FilePath path) throws IOException {
    try (Fd in = NoFollowFiles.open(path);
        Fd out = NoFollowFiles.openForAppending(path)) {
      byte[] hash = format.hash(in.stream(0, Stat.of(in).size()));
      out.write(hash);
      return hash;
    }
  }

  /** Removes the loose files of what was packed, and the folders that this empties. */
  public void removeLoose() throws IOException {
    byte[] all = ids.toByteArray();
    int idLength = format.hashSize;
    try (OpenFolders folders = new OpenFolders()) {
      for (int i = 0; i < count; i++) {
        String id = HexFormat.of().formatHex(all, i * idLength, (i + 1) * idLength);
        FilePath file = objects.resolve(GitObjects.loosePath(id));
        folders.remove(file);
        if (i + 1 == fanOut[all[i * idLength] & 0xff]
            && NoFollowFiles.list(file.parent()).isEmpty()) {
          folders.removeFolder(file.parent());
        }
      }
    }
  }

  public boolean isEmpty() {
    return count == 0;
  }
}
