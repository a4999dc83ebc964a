package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/**
 * Reads one table of git's reftable format. JGit's reader knows only version 1, and so no SHA-256
 * repository.
 */
final class Reftable {
  static final int MAGIC = 0x52454654; // REFT
  static final int SHA256 = 0x73323536; // s256
  static final int BLOCK_HEADER = 4;

  private static final int MAX_TABLES = 10_000;

  /** Prefix compression and zlib let a small table expand enormously, so the result is capped. */
  private static final long MAX_TEXT = 64 << 20;

  /** A reflog's entry as the line that a log file would have, or empty if it is deleted. */
  record Log(String name, long index, Optional<String> line) {}

  private interface Records {
    void read(byte[] key, int type, ByteBuffer in) throws IOException;
  }

  private final byte[] content;
  private final int headerSize;
  final int hashSize;
  private final int blockSize;
  private final int footer;
  private long textLeft;

  Reftable(byte[] content) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(content);
    require(content.length >= 92 && in.getInt(0) == MAGIC && (content[4] == 1 || content[4] == 2));
    this.content = content;
    this.headerSize = content[4] == 1 ? 24 : 28;
    this.hashSize = content[4] == 2 && in.getInt(24) == SHA256 ? 32 : 20;
    this.blockSize = in.getInt(4) & 0xffffff;
    this.footer = content.length - headerSize - 44;
    require(footer >= headerSize);
    CRC32 sum = new CRC32();
    sum.update(content, footer, headerSize + 40);
    require((int) sum.getValue() == in.getInt(content.length - 4));
  }

  /** The tables that a tables.list names, the oldest first. */
  static List<String> names(byte[] list) throws IOException {
    List<String> names = OsText.split(OsText.decode(list), '\n');
    require(names.size() <= MAX_TABLES);
    for (String name : names) {
      require(name.matches("\\w[\\w.-]{0,200}"));
    }
    return names;
  }

  long firstUpdate() {
    return ByteBuffer.wrap(content).getLong(8);
  }

  /** Passes on each record of a ref or a log as it is stored. Every name must be a valid one. */
  void copyTo(ReftableWriter writer) throws IOException {
    read(
        'r',
        0,
        (key, type, in) -> {
          int start = in.position();
          value(type, in);
          require(RefFiles.isName(OsText.decode(key)));
          writer.put('r', key, type, since(start, in));
        });
    read(
        'g',
        logStart(),
        (key, type, in) -> {
          int start = in.position();
          require(key.length > 9 && type <= 1);
          if (type == 1) {
            line(in);
          }
          writer.put('g', key, type, since(start, in));
        });
  }

  private static byte[] since(int start, ByteBuffer in) {
    byte[] bytes = new byte[in.position() - start];
    in.get(start, bytes);
    return bytes;
  }

  long lastUpdate() {
    return ByteBuffer.wrap(content).getLong(16);
  }

  /** Roughly the bytes that the last call of {@link #refs} or {@link #logs} allocated. */
  long textSize() {
    return MAX_TEXT - textLeft;
  }

  /** Each ref's value, which is empty if this table deletes it. */
  Map<String, Optional<String>> refs() throws IOException {
    Map<String, Optional<String>> refs = new HashMap<>();
    read(
        'r',
        0,
        (key, type, in) -> {
          String value = value(type, in);
          String name = OsText.decode(key);
          if (RefFiles.isName(name)) {
            refs.put(name, RefFiles.value(OsText.encode(value)));
          }
        });
    return refs;
  }

  private String value(int type, ByteBuffer in) throws IOException {
    Varint.read(in); // update_index_delta
    require(type <= 3);
    String value = type == 0 ? "" : type == 3 ? RefFiles.SYMBOLIC + text(in) : id(in);
    if (type == 2) {
      id(in); // the peeled value of a tag
    }
    return value;
  }

  private int logStart() throws IOException {
    long start = ByteBuffer.wrap(content).getLong(footer + headerSize + 24);
    require(start >= 0 && start <= footer);
    return (int) start;
  }

  List<Log> logs() throws IOException {
    List<Log> logs = new ArrayList<>();
    read(
        'g',
        logStart(),
        (key, type, in) -> {
          require(key.length > 9 && type <= 1);
          String name = OsText.decode(key, 0, key.length - 9);
          long index = ~ByteBuffer.wrap(key).getLong(key.length - 8);
          logs.add(new Log(name, index, type == 0 ? Optional.empty() : Optional.of(line(in))));
        });
    return logs;
  }

  private String line(ByteBuffer in) throws IOException {
    String start =
        id(in) + " " + id(in) + " " + text(in) + " <" + text(in) + "> " + Varint.read(in);
    int zone = in.getShort();
    String digits = Integer.toString(Math.abs(zone));
    String offset =
        (zone < 0 ? " -" : " +") + "0".repeat(Math.max(0, 4 - digits.length())) + digits;
    String message = text(in).stripTrailing();
    return (start + offset + (message.isEmpty() ? "" : "\t" + message)).replace('\n', ' ');
  }

  /** Reads consecutive blocks of one type. The file's header is part of the first block. */
  private void read(char type, int first, Records records) throws IOException {
    textLeft = MAX_TEXT;
    try {
      for (int start = first, at; (at = Math.max(start, headerSize)) < footer; ) {
        if (content[at] != type) {
          return;
        }
        int length = ByteBuffer.wrap(content).getInt(at) & 0xffffff;
        int body = at + BLOCK_HEADER;
        int size = start + length - body;
        require(size > 2);
        if (type == 'g') {
          byte[] plain = new byte[size];
          start = body + inflate(body, plain);
          readBlock(ByteBuffer.wrap(plain), records);
        } else {
          readBlock(ByteBuffer.wrap(content).slice(body, size), records);
          boolean padded = length < blockSize && content[start + length] == 0;
          start += padded ? blockSize : length;
        }
      }
    } catch (BufferUnderflowException
        | IllegalArgumentException
        | IndexOutOfBoundsException
        | DataFormatException e) {
      throw new IOException("a damaged reftable", e);
    }
  }

  /** Returns how many bytes the compressed form took. */
  private int inflate(int start, byte[] plain) throws IOException, DataFormatException {
    spend(plain.length);
    try (Inflater inflater = new Inflater()) {
      inflater.setInput(content, start, footer - start);
      require(inflater.inflate(plain) == plain.length);
      require(inflater.inflate(new byte[1]) == 0 && inflater.finished());
      return (int) inflater.getBytesRead();
    }
  }

  private void readBlock(ByteBuffer in, Records records) throws IOException {
    int restarts = in.getShort(in.limit() - 2) & 0xffff;
    in.limit(in.limit() - 2 - 3 * restarts);
    byte[] key = new byte[0];
    while (in.hasRemaining()) {
      long kept = Varint.read(in);
      long mixed = Varint.read(in);
      require(kept <= key.length && mixed >> 3 <= in.remaining());
      key = Arrays.copyOf(key, (int) (kept + (mixed >> 3)));
      spend(key.length + 64);
      in.get(key, (int) kept, key.length - (int) kept);
      records.read(key, (int) mixed & 7, in);
    }
  }

  private void spend(int bytes) throws IOException {
    textLeft -= bytes;
    if (textLeft < 0) {
      throw new IOException("a reftable that is too large");
    }
  }

  private String id(ByteBuffer in) {
    byte[] id = new byte[hashSize];
    in.get(id);
    return HexFormat.of().formatHex(id);
  }

  private static String text(ByteBuffer in) throws IOException {
    long length = Varint.read(in);
    require(length <= in.remaining());
    byte[] text = new byte[(int) length];
    in.get(text);
    return OsText.decode(text);
  }

  private static void require(boolean condition) throws IOException {
    if (!condition) {
      throw new IOException("a damaged reftable");
    }
  }
}
