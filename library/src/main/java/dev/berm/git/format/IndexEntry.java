package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;

/** An entry of git's index. */
public final class IndexEntry {
  private static final int MODIFIED = 8;
  private static final int MODE = 24;
  private static final int SIZE = 36;
  private static final int ID = 40;

  private final byte[] fields;
  private final int hashSize;
  private final byte[] name;

  /** The fields are the bytes that come before the name. */
  IndexEntry(byte[] fields, int hashSize, byte[] name) {
    this.fields = fields;
    this.hashSize = hashSize;
    this.name = name;
  }

  /** This entry at the path of another. */
  IndexEntry named(IndexEntry other) {
    return new IndexEntry(fields, hashSize, other.name);
  }

  String path() {
    return OsText.decode(name);
  }

  int nameLength() {
    return name.length;
  }

  int mode() {
    return shortAt(MODE) << 16 | shortAt(MODE + 2);
  }

  /** The file's size when git last saw it, or 0 if the entry is racily clean. */
  public int size() {
    return shortAt(SIZE) << 16 | shortAt(SIZE + 2);
  }

  /** The file's mtime when git last saw it, in nanoseconds. */
  long modified() {
    ByteBuffer time = ByteBuffer.wrap(fields, MODIFIED, 8);
    return Integer.toUnsignedLong(time.getInt()) * 1_000_000_000L + time.getInt();
  }

  public boolean isExecutable() {
    return (mode() & 0100) != 0;
  }

  public String id() {
    return HexFormat.of().formatHex(fields, ID, ID + hashSize);
  }

  /** The stage and flags such as intent-to-add. Version 3's extended flags are the upper half. */
  int flags() {
    int first = shortAt(ID + hashSize);
    int second = (first & IndexParser.EXTENDED) == 0 ? 0 : shortAt(ID + hashSize + 2);
    return second << 16 | (first & ~(IndexParser.LONG_NAME | IndexParser.EXTENDED));
  }

  int stage() {
    return flags() >> 12 & 3;
  }

  private int shortAt(int offset) {
    return (fields[offset] & 0xff) << 8 | (fields[offset + 1] & 0xff);
  }

  int compareByPath(IndexEntry other) {
    return Arrays.compareUnsigned(name, other.name);
  }

  int compareByPathAndStage(IndexEntry other) {
    int order = compareByPath(other);
    return order != 0 ? order : stage() - other.stage();
  }

  /** Whether two entries for one path differ in no more than their stat data. */
  boolean stagesSame(IndexEntry other) {
    return mode() == other.mode()
        && flags() == other.flags()
        && Arrays.equals(fields, ID, ID + hashSize, other.fields, ID, ID + other.hashSize);
  }

  void addStagedTo(MessageDigest digest) {
    digest.update(
        ByteBuffer.allocate(12).putInt(mode()).putInt(flags()).putInt(name.length).flip());
    digest.update(fields, ID, hashSize);
    digest.update(name);
  }

  /** In the form of versions 2 and 3. */
  void writeTo(OutputStream out) throws IOException {
    int second = flags() >>> 16;
    int length = ID + hashSize + (second == 0 ? 2 : 4) + name.length;
    ByteBuffer entry = ByteBuffer.allocate((length + 8) & ~7).put(fields, 0, ID + hashSize);
    int first = flags() | Math.min(name.length, IndexParser.LONG_NAME);
    entry.putShort((short) (second == 0 ? first : first | IndexParser.EXTENDED));
    if (second != 0) {
      entry.putShort((short) second);
    }
    out.write(entry.put(name).array());
  }
}
