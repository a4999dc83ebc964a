package dev.berm.core.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Berm's built-in tables: one row of words a line, with # comments. They load faster than TOML. */
public final class DataFile {
  /** One row, and the comment at the end of its line, if any. */
  public record Row(List<String> words, String comment) {
    public String word(int index) {
      return words.get(index);
    }

    public List<String> from(int index) {
      return words.subList(index, words.size());
    }
  }

  /**
   * An installed Berm has the library's files unpacked, so that a run need not open a jar. That
   * saves a plain start 9 ms.
   */
  private static final @Nullable String UNPACKED = System.getProperty("berm.home");

  private DataFile() {}

  public static Optional<String> text(Class<?> neighbour, String name) {
    String path = neighbour.getPackageName().replace('.', '/') + "/" + name;
    File copy = UNPACKED == null ? null : new File(UNPACKED + "/data/" + path);
    // Through the module, since the class would first search all of the JDK.
    try (InputStream in =
        copy != null && !name.contains("..") && copy.isFile()
            ? new FileInputStream(copy)
            : neighbour.getModule().getResourceAsStream(path)) {
      return in == null ? Optional.empty() : Optional.of(new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static List<Row> rows(Class<?> neighbour, String name) {
    List<Row> rows = new ArrayList<>();
    for (String line : OsText.split(text(neighbour, name).orElseThrow(), '\n')) {
      int hash = line.indexOf('#');
      List<String> words = OsText.split(hash < 0 ? line : line.substring(0, hash), ' ');
      if (!words.isEmpty()) {
        rows.add(new Row(words, hash < 0 ? "" : line.substring(hash + 1).strip()));
      }
    }
    return rows;
  }
}
