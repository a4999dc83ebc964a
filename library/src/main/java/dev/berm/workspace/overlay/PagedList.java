package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * A list in a file, with only the recently used blocks in memory. Each block is a length and then
 * NUL-terminated fields. A length of 0 and the number of rows end the file, whose name has the
 * format's version.
 */
public final class PagedList<T> extends AbstractList<T> implements RandomAccess {
  /** How a row becomes fields, each followed by {@link #END}, and how it is read from them. */
  public record Format<T>(BiConsumer<T, StringBuilder> write, Function<Iterator<String>, T> read) {}

  public static final char END = '\0';
  private static final Format<String> TEXTS =
      new Format<>((text, out) -> out.append(text).append(END), Iterator::next);

  private static final int BLOCK = 512;

  /** A longer list caches one block, since more would leave the young heap before their reuse. */
  private static final int BLOCKS_KEPT = 32;

  private final FilePath file;
  private final Format<T> format;
  private final List<Long> starts = new ArrayList<>(List.of(0L));
  private final Map<Integer, List<T>> blocks = new HashMap<>();
  private final Map<Integer, T> firstRows = new HashMap<>();
  private List<T> latest = List.of();
  private int latestNumber = -1;
  private int size;

  private PagedList(FilePath file, Format<T> format) {
    this.file = file;
    this.format = format;
  }

  /** Reads a list of strings. */
  public static List<String> read(FilePath file) {
    return read(file, TEXTS);
  }

  public static Writer<String> writer(FilePath file) throws Errno {
    return new Writer<>(file, TEXTS);
  }

  public static <T> PagedList<T> read(FilePath file, Format<T> format) {
    PagedList<T> list = new PagedList<>(file, format);
    try (Fd in = NoFollowFiles.open(file)) {
      long at = 0;
      for (int length; (length = number(in, at)) > 0; list.starts.add(at)) {
        at += Integer.BYTES + length;
      }
      list.size = number(in, at + Integer.BYTES);
      if (Math.ceilDiv(list.size, BLOCK) != list.starts.size() - 1) {
        throw new IOException("it is damaged");
      }
      return list;
    } catch (IOException e) {
      throw list.unreadable(e);
    }
  }

  private static int number(Fd in, long at) throws IOException {
    byte[] bytes = in.stream(at, Integer.BYTES).readNBytes(Integer.BYTES);
    if (bytes.length < Integer.BYTES) {
      throw new IOException("it is cut short");
    }
    return ByteBuffer.wrap(bytes).getInt();
  }

  private BermException unreadable(IOException cause) {
    return new BermException("read " + file, cause, "delete its folder if it is damaged");
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public T get(int index) {
    int number = index / BLOCK;
    if (number != latestNumber) {
      List<T> block = blocks.get(number);
      latest = block == null ? keep(number, load(number)) : block;
      latestNumber = number;
    }
    return latest.get(index % BLOCK);
  }

  private List<T> keep(int number, List<T> block) {
    firstRows.put(number, block.getFirst());
    if (size <= BLOCK * BLOCKS_KEPT) {
      blocks.put(number, block);
    } else {
      blocks.clear();
    }
    return block;
  }

  /** A binary search for the row whose {@code order} is zero, with the result of the JDK's. */
  public static <T> int search(List<T> rows, ToIntFunction<T> order) {
    int low = 0;
    for (int high = rows.size() - 1; low <= high; ) {
      int middle = (low + high) >>> 1;
      int start = Math.ceilDiv(middle, BLOCK) * BLOCK; // a block's first row is cached
      start -= start > high ? BLOCK : 0;
      middle = start > low ? start : middle;
      T first =
          middle % BLOCK == 0 && rows instanceof PagedList<T> own
              ? own.firstRows.get(middle / BLOCK)
              : null;
      int found = order.applyAsInt(first != null ? first : rows.get(middle));
      if (found == 0) {
        return middle;
      } else if (found < 0) {
        low = middle + 1;
      } else {
        high = middle - 1;
      }
    }
    return -1 - low;
  }

  private List<T> load(int number) {
    long start = starts.get(number) + Integer.BYTES;
    byte[] bytes = new byte[(int) (starts.get(number + 1) - start)];
    try (Fd in = NoFollowFiles.open(file)) {
      if (in.stream(start, bytes.length).readNBytes(bytes, 0, bytes.length) < bytes.length) {
        throw new IOException("it is cut short");
      }
    } catch (IOException e) {
      throw unreadable(e);
    }
    List<T> block = new ArrayList<>(BLOCK);
    for (Iterator<String> fields = OsText.words(bytes).iterator(); fields.hasNext(); ) {
      block.add(format.read.apply(fields));
    }
    return block;
  }

  /** Writes a draft, which takes the file's place only when it is whole. */
  public static final class Writer<T> implements AutoCloseable {
    private final PagedList<T> list;
    private final FilePath draft;
    private final Fd out;
    private final StringBuilder text = new StringBuilder();
    private List<T> block = new ArrayList<>();
    private boolean placed;

    public Writer(FilePath file, Format<T> format) throws Errno {
      this.list = new PagedList<>(file, format);
      this.draft = file.parent().child(file.name() + ".draft");
      NoFollowFiles.makeFolders(file.parent());
      NoFollowDirs.remove(draft);
      this.out = NoFollowFiles.create(draft);
    }

    public void add(T row) throws Errno {
      list.format.write.accept(row, text);
      block.add(row);
      if (++list.size % BLOCK == 0) {
        endBlock();
      }
    }

    private void endBlock() throws Errno {
      byte[] bytes = OsText.encode(text.toString());
      out.write(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      out.write(bytes);
      list.keep(list.starts.size() - 1, block);
      list.starts.add(list.starts.getLast() + Integer.BYTES + bytes.length);
      block = new ArrayList<>();
      text.setLength(0);
    }

    private void end() throws Errno {
      if (!block.isEmpty()) {
        endBlock();
      }
      out.write(ByteBuffer.allocate(2 * Integer.BYTES).putInt(0).putInt(list.size).array());
    }

    public PagedList<T> finish() throws Errno {
      end();
      return place();
    }

    /** Syncs the batch and the draft before the rename, and the folder after it. */
    public PagedList<T> finish(SyncBatch batch) throws Errno {
      end();
      batch.add(draft);
      batch.run();
      place();
      batch.addName(list.file);
      batch.run();
      return list;
    }

    private PagedList<T> place() throws Errno {
      NoFollowDirs.replace(draft, list.file);
      placed = true;
      return list;
    }

    @Override
    public void close() throws Errno {
      out.close();
      if (!placed) {
        NoFollowDirs.remove(draft);
      }
    }
  }
}
