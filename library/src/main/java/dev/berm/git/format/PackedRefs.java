package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The packed-refs file. Packing deletes the loose refs, so a merge must lose no update. */
public final class PackedRefs {
  private PackedRefs() {}

  /** Applies the difference from base to changed, reference by reference, to the host's file. */
  public static byte[] merge(byte[] base, byte[] changed, byte[] host) {
    Map<String, String> before = entries(base);
    Map<String, String> after = entries(changed);
    Map<String, String> merged = entries(host);
    before.keySet().stream().filter(name -> !after.containsKey(name)).forEach(merged::remove);
    after.forEach((name, lines) -> {
      if (!lines.equals(before.get(name))) {
        merged.put(name, lines);
      }
    });
    // Without a header, git assumes nothing of the order or of which tags are peeled.
    return String.join("", merged.values()).getBytes(ISO_8859_1);
  }

  /** Each ref's id. Git refuses a file with any other kind of line, and so does this. */
  static Map<String, String> values(byte[] content) throws IOException {
    Map<String, String> values = new HashMap<>();
    for (int start = 0, end; start < content.length; start = end + 1) {
      end = endOfLine(content, start);
      if (content[start] != '#' && content[start] != '^') {
        String line = OsText.decode(content, start, end - start);
        int space = line.indexOf(' ');
        if (space < 0 || !GitObjects.isId(line.substring(0, space))) {
          throw new IOException("a damaged packed-refs");
        }
        String name = line.substring(space + 1);
        if (name.startsWith("refs/") && RefFiles.isName(name)) {
          values.put(name, line.substring(0, space));
        }
      }
    }
    return values;
  }

  /** Each ref's id, by name. A missing file has none. */
  public static NavigableMap<String, String> read(FilePath file) throws IOException {
    return new TreeMap<>(values(NoFollowFiles.readOrEmpty(file, RefFiles.MAX_FILE)));
  }

  /**
   * The same for content that must be exactly as git writes it. Git finds a ref by binary search,
   * so lines that are out of order or doubled would give it other values than they give Berm.
   */
  public static Optional<NavigableMap<String, String>> parseStrictly(
      byte[] content, ObjectFormat format) {
    NavigableMap<String, String> values = new TreeMap<>();
    int length = 2 * format.hashSize;
    byte[] previous = {};
    boolean afterRef = false;
    for (int start = 0, end; start < content.length; start = end + 1) {
      end = endOfLine(content, start);
      String line = OsText.decode(content, start, end - start);
      boolean sound;
      if (line.length() > length && line.startsWith(" refs/", length)) {
        String name = line.substring(length + 1);
        byte[] bytes = OsText.encode(name);
        sound =
            GitObjects.isId(line.substring(0, length))
                && RefFiles.isName(name)
                && Arrays.compareUnsigned(previous, bytes) < 0;
        values.put(name, line.substring(0, length));
        previous = bytes;
        afterRef = true;
      } else {
        sound =
            start == 0
                ? line.startsWith("# pack-refs with:")
                : afterRef
                    && line.length() == length + 1
                    && line.startsWith("^")
                    && GitObjects.isId(line.substring(1));
        afterRef = false;
      }
      if (!sound || end == content.length) {
        return Optional.empty();
      }
    }
    return Optional.of(values);
  }

  /** The file without some refs. What its header says of the rest stays true. */
  static byte[] without(byte[] content, Set<String> names) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(content.length);
    boolean kept = true;
    for (int start = 0, end; start < content.length; start = end + 1) {
      end = endOfLine(content, start);
      if (content[start] != '^') { // which gives the peeled value of the ref before it
        String line = OsText.decode(content, start, end - start);
        kept = !names.contains(line.substring(line.indexOf(' ') + 1));
      }
      if (kept) {
        out.write(content, start, end - start);
        out.write('\n');
      }
    }
    return out.toByteArray();
  }

  private static int endOfLine(byte[] content, int start) {
    int end = start;
    while (end < content.length && content[end] != '\n') {
      end++;
    }
    return end;
  }

  private static Map<String, String> entries(byte[] content) {
    Map<String, String> entries = new TreeMap<>();
    String name = "";
    for (String line : OsText.split(new String(content, ISO_8859_1), '\n')) {
      if (!line.startsWith("#")) {
        name = line.startsWith("^") ? name : line.substring(line.indexOf(' ') + 1);
        entries.merge(name, line + "\n", String::concat);
      }
    }
    return entries;
  }
}
