package dev.berm.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Reads any stretch of a log in either direction. A line is known by the offset of its start. */
public final class LogFile implements AutoCloseable {
  private static final int BLOCK = 1 << 16;
  static final int LONGEST_LINE = 1 << 26;

  /** Takes a line without its end, one character for each byte, and says whether to go on. */
  public interface Reader {
    boolean take(long offset, String line);
  }

  private final FilePath path;
  private final RandomAccessFile file;

  public LogFile(RunLog run) {
    path = run.file();
    try {
      file = new RandomAccessFile(path.nio().toFile(), "r");
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** The event on a line, or an empty map if the line is damaged or of another version. */
  public static Map<String, Object> parse(String line) {
    Map<String, Object> event = Json.readOrEmpty(line.getBytes(ISO_8859_1));
    return Objects.equals(event.get("version"), AuditLog.VERSION) ? event : Map.of();
  }

  /** Where the last whole line ends. */
  public long end() {
    try {
      for (long before = file.length(); before > 0; before -= BLOCK) {
        long start = Math.max(0, before - BLOCK);
        int last = text(start, before).lastIndexOf('\n');
        if (last >= 0) {
          return start + last + 1;
        }
      }
      return 0;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Reads from one line's start up to another's, and returns where the unread part starts. */
  public long forward(long from, long to, Reader reader) {
    long at = from;
    for (int size = BLOCK; at < to; ) {
      String block = text(at, Math.min(to, at + size));
      int start = 0;
      for (int end; (end = block.indexOf('\n', start)) >= 0; start = end + 1) {
        if (!reader.take(at + start, block.substring(start, end))) {
          return at + end + 1;
        }
      }
      size = start == 0 ? doubled(size) : BLOCK;
      at += start;
    }
    return at;
  }

  /** Reads the same stretch with its last line first, and returns where the unread part ends. */
  public long backward(long from, long to, Reader reader) {
    long at = to;
    for (int size = BLOCK; at > from; ) {
      long base = Math.max(from, at - size);
      String block = text(base, at);
      size = doubled(size);
      while (at > base) {
        int end = (int) (at - base) - 1;
        int start = block.lastIndexOf('\n', end - 1) + 1;
        if (start == 0 && base > from) {
          break; // this line starts before the block
        }
        at = base + start;
        size = BLOCK;
        if (!reader.take(at, block.substring(start, end))) {
          return at;
        }
      }
    }
    return at;
  }

  public Map<String, Object> eventAt(long offset) {
    Map<String, Object> event = new LinkedHashMap<>();
    Reader first =
        (_, line) -> {
          event.putAll(parse(line));
          return false;
        };
    forward(offset, end(), first);
    return event;
  }

  private int doubled(int size) {
    if (size >= LONGEST_LINE) {
      throw failure(new IOException("a line has no end"));
    }
    return 2 * size;
  }

  private String text(long start, long end) {
    byte[] bytes = new byte[(int) (end - start)];
    try {
      file.seek(start);
      file.readFully(bytes);
    } catch (IOException e) {
      throw failure(e);
    }
    return new String(bytes, ISO_8859_1);
  }

  private BermException failure(IOException cause) {
    return new BermException("read " + path, cause, "check the log with: berm verify");
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw failure(e);
    }
  }
}
