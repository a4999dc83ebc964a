package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.DeflaterOutputStream;

/** Makes one reftable to go on top of a stack. Its blocks are aligned, so it needs no index. */
public final class ReftableWriter {
  private static final int BLOCK = 4096;

  /** For a block's header and counts, and for a log block that grows when it is compressed. */
  private static final int SLACK = 128;

  /** Git fails to compact a stack in which a record does not fit its own blocks. */
  private static final int MAX_RECORD = BLOCK - SLACK;

  private static final Pattern LINE =
      Pattern.compile(
          "([0-9a-f]+) ([0-9a-f]+) ([^<]*) <([^>]*)> (\\d{1,16}) ([+-]\\d{4})(?:\t(.*))?",
          Pattern.DOTALL);

  /** A record's value_type and value. */
  @SuppressWarnings("ArrayRecordComponent") // it is never compared
  private record Value(int type, byte[] data) {}

  private final int hashSize;
  private final long first;
  private final NavigableMap<byte[], Value> refs = new TreeMap<>(Arrays::compareUnsigned);
  private final NavigableMap<byte[], Value> logs = new TreeMap<>(Arrays::compareUnsigned);
  private long last;

  /** The stack's newest table gives the hash size and the next update index. */
  ReftableWriter(Reftable top) {
    this(top.hashSize, top.lastUpdate() + 1, top.lastUpdate() + 1);
  }

  private ReftableWriter(int hashSize, long first, long last) {
    this.hashSize = hashSize;
    this.first = first;
    this.last = last;
  }

  /**
   * A sandbox's table, written anew. Berm reads a table from start to end, while git follows its
   * indexes and restart points, which could lead to other records.
   */
  public static byte[] rewrite(byte[] content) throws IOException {
    Reftable table = new Reftable(content);
    ReftableWriter writer =
        new ReftableWriter(table.hashSize, table.firstUpdate(), table.lastUpdate());
    table.copyTo(writer);
    return writer.content();
  }

  void put(char block, byte[] key, int type, byte[] data) throws IOException {
    if (key.length + data.length > MAX_RECORD) {
      throw new IOException("a reftable's record is too long");
    }
    (block == 'r' ? refs : logs).put(key, new Value(type, data));
  }

  /** Git does not peel a tag itself, so an annotated tag needs its peeled value here. */
  void setRef(String name, Optional<String> value, Optional<String> peeled) throws IOException {
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    Varint.write(data, 0); // update_index_delta
    Optional<String> target = value.flatMap(RefFiles::target);
    if (target.isPresent()) {
      text(data, target.get());
    } else if (value.isPresent()) {
      id(data, value.get());
      if (peeled.isPresent()) {
        id(data, peeled.get());
      }
    }
    int type = value.isEmpty() ? 0 : target.isPresent() ? 3 : peeled.isPresent() ? 2 : 1;
    if (OsText.encode(name).length + data.size() > MAX_RECORD) {
      throw new IOException("the name " + name + " is too long for a reftable");
    }
    refs.put(OsText.encode(name), new Value(type, data.toByteArray()));
  }

  /** Deletes and appends entries at the end of a log until it is the wanted one. */
  void setLog(String name, NavigableMap<Long, String> present, List<String> wanted)
      throws IOException {
    ReflogEdit edit = ReflogEdit.between(List.copyOf(present.values()), wanted);
    present.descendingKeySet().stream()
        .limit(edit.removed().size())
        .forEach(index -> logs.put(logKey(name, index), new Value(0, new byte[0])));
    long index = first;
    for (String line : edit.added()) {
      Matcher parts = LINE.matcher(line);
      if (parts.matches()
          && parts.group(1).length() == 2 * hashSize
          && parts.group(2).length() == 2 * hashSize) {
        byte[] key = logKey(name, index);
        byte[] data = logData(parts);
        if (key.length + data.length <= MAX_RECORD) {
          logs.put(key, new Value(1, data));
          last = Math.max(last, index++);
        }
      }
    }
  }

  private byte[] logData(Matcher parts) throws IOException {
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    id(data, parts.group(1));
    id(data, parts.group(2));
    text(data, parts.group(3));
    text(data, parts.group(4));
    Varint.write(data, Long.parseLong(parts.group(5)));
    number(data, Integer.parseInt(parts.group(6)), 2);
    text(data, (parts.group(7) == null ? "" : parts.group(7)) + "\n");
    return data.toByteArray();
  }

  private static byte[] logKey(String name, long index) {
    byte[] bytes = OsText.encode(name + "\0");
    return ByteBuffer.allocate(bytes.length + 8).put(bytes).putLong(~index).array();
  }

  boolean isEmpty() {
    return refs.isEmpty() && logs.isEmpty();
  }

  String newName() {
    HexFormat hex = HexFormat.of();
    String random = hex.toHexDigits(ThreadLocalRandom.current().nextInt());
    return "0x%s-0x%s-%s.ref"
        .formatted(hex.toHexDigits(first, 12), hex.toHexDigits(last, 12), random);
  }

  byte[] content() throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    writeHeader(out);
    int header = out.size();
    for (List<byte[]> records : inBlocks(refs)) {
      if (out.size() > header) {
        out.writeBytes(new byte[-out.size() & (BLOCK - 1)]);
      }
      writeBlock(out, 'r', records, out.size() == header ? header : 0);
    }
    int logStart = logs.isEmpty() || refs.isEmpty() ? 0 : out.size();
    for (List<byte[]> records : inBlocks(logs)) {
      writeBlock(out, 'g', records, out.size() == header ? header : 0);
    }
    ByteArrayOutputStream footer = new ByteArrayOutputStream();
    writeHeader(footer);
    for (long position : new long[] {0, 0, 0, logStart, 0}) { // the index sections are absent
      number(footer, position, 8);
    }
    CRC32 sum = new CRC32();
    sum.update(footer.toByteArray());
    number(footer, sum.getValue(), 4);
    footer.writeTo(out);
    return out.toByteArray();
  }

  private void writeHeader(ByteArrayOutputStream out) {
    number(out, Reftable.MAGIC, 4);
    out.write(hashSize == 20 ? 1 : 2);
    number(out, BLOCK, 3);
    number(out, first, 8);
    number(out, last, 8);
    if (hashSize != 20) {
      number(out, Reftable.SHA256, 4);
    }
  }

  /** No record shares a prefix with the one before, so each is a restart point. */
  private static List<List<byte[]>> inBlocks(NavigableMap<byte[], Value> values) {
    List<List<byte[]>> blocks = new ArrayList<>();
    int used = 0;
    for (Map.Entry<byte[], Value> entry : values.entrySet()) {
      ByteArrayOutputStream record = new ByteArrayOutputStream();
      Varint.write(record, 0);
      Varint.write(record, (long) entry.getKey().length << 3 | entry.getValue().type);
      record.writeBytes(entry.getKey());
      record.writeBytes(entry.getValue().data);
      if (blocks.isEmpty() || used + record.size() > MAX_RECORD) {
        blocks.add(new ArrayList<>());
        used = 0;
      }
      blocks.getLast().add(record.toByteArray());
      used += record.size() + 3;
    }
    return blocks;
  }

  /** The first block's length and offsets count the file's header too. */
  private static void writeBlock(
      ByteArrayOutputStream out, char type, List<byte[]> records, int header) throws IOException {
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    ByteArrayOutputStream restarts = new ByteArrayOutputStream();
    for (byte[] record : records) {
      number(restarts, header + Reftable.BLOCK_HEADER + body.size(), 3);
      body.writeBytes(record);
    }
    restarts.writeTo(body);
    number(body, records.size(), 2);
    out.write(type);
    number(out, header + Reftable.BLOCK_HEADER + body.size(), 3);
    if (type == 'g') {
      try (DeflaterOutputStream packed = new DeflaterOutputStream(out)) {
        body.writeTo(packed);
      }
    } else {
      body.writeTo(out);
    }
  }

  private void id(ByteArrayOutputStream out, String id) throws IOException {
    if (id.length() != 2 * hashSize) {
      throw new IOException(id + " is of another hash function than the repository's");
    }
    out.writeBytes(HexFormat.of().parseHex(id));
  }

  private static void text(ByteArrayOutputStream out, String text) {
    byte[] bytes = OsText.encode(text);
    Varint.write(out, bytes.length);
    out.writeBytes(bytes);
  }

  private static void number(ByteArrayOutputStream out, long value, int bytes) {
    for (int i = bytes - 1; i >= 0; i--) {
      out.write((int) (value >>> (8 * i)));
    }
  }
}
