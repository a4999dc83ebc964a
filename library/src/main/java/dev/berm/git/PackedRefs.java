package dev.berm.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.text.OsText;
import java.util.Map;
import java.util.TreeMap;

/** Git's file of packed references. Packing deletes the loose ones, so no update may be lost. */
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
