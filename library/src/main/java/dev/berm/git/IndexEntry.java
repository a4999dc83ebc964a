package dev.berm.git;

import dev.berm.text.OsText;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;

/** An entry of git's index, left in the bytes of its file so that a large index stays small. */
final class IndexEntry {
  private static final int MODE = 24;
  private static final int SIZE = 36;
  private static final int ID = 40;

  private final byte[] file;
  private final int start;
  private final int hashSize;
  private final byte[] names;
  private final int nameStart;
  private final int nameLength;

  IndexEntry(byte[] file, int start, int hashSize, byte[] names, int nameStart, int nameLength) {
    this.file = file;
    this.start = start;
    this.hashSize = hashSize;
    this.names = names;
    this.nameStart = nameStart;
    this.nameLength = nameLength;
  }

  /** This entry at the path of another. */
  IndexEntry named(IndexEntry other) {
    return new IndexEntry(file, start, hashSize, other.names, other.nameStart, other.nameLength);
  }

  String path() {
    return OsText.decode(names, nameStart, nameLength);
  }

  int mode() {
    return shortAt(MODE) << 16 | shortAt(MODE + 2);
  }

  /** From its stat data. */
  int size() {
    return shortAt(SIZE) << 16 | shortAt(SIZE + 2);
  }

  String id() {
    return HexFormat.of().formatHex(file, start + ID, start + ID + hashSize);
  }

  /** The stage, and marks such as intent-to-add. Those of version 3 are in the upper half. */
  int flags() {
    int first = shortAt(ID + hashSize);
    int second = (first & IndexSyntax.EXTENDED) == 0 ? 0 : shortAt(ID + hashSize + 2);
    return second << 16 | (first & ~(IndexSyntax.LONG_NAME | IndexSyntax.EXTENDED));
  }

  int stage() {
    return flags() >> 12 & 3;
  }

  private int shortAt(int offset) {
    return (file[start + offset] & 0xff) << 8 | (file[start + offset + 1] & 0xff);
  }

  int compareByPath(IndexEntry other) {
    return Arrays.compareUnsigned(
        names,
        nameStart,
        nameStart + nameLength,
        other.names,
        other.nameStart,
        other.nameStart + other.nameLength);
  }

  int compareByPathAndStage(IndexEntry other) {
    int order = compareByPath(other);
    return order != 0 ? order : stage() - other.stage();
  }

  /** Whether two entries for one path differ in no more than their stat data. */
  boolean stagesSame(IndexEntry other) {
    int id = start + ID;
    int otherId = other.start + ID;
    return mode() == other.mode()
        && flags() == other.flags()
        && Arrays.equals(file, id, id + hashSize, other.file, otherId, otherId + other.hashSize);
  }

  void addStagedTo(MessageDigest digest) {
    digest.update(ByteBuffer.allocate(12).putInt(mode()).putInt(flags()).putInt(nameLength).flip());
    digest.update(file, start + ID, hashSize);
    digest.update(names, nameStart, nameLength);
  }

  /** In the form of versions 2 and 3. */
  void writeTo(OutputStream out) throws IOException {
    int second = flags() >>> 16;
    int length = ID + hashSize + (second == 0 ? 2 : 4) + nameLength;
    ByteBuffer entry = ByteBuffer.allocate((length + 8) & ~7).put(file, start, ID + hashSize);
    int first = flags() | Math.min(nameLength, IndexSyntax.LONG_NAME);
    entry.putShort((short) (second == 0 ? first : first | IndexSyntax.EXTENDED));
    if (second != 0) {
      entry.putShort((short) second);
    }
    out.write(entry.put(names, nameStart, nameLength).array());
  }
}
