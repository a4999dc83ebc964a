package dev.berm.git.format;

import java.util.ArrayList;
import java.util.List;

/** One value of a key, which is spelt as "git config --list" spells it. */
public record ConfigEntry(String key, String value) {
  /** In order. Includes are not followed. */
  public static List<ConfigEntry> parse(String text) {
    List<ConfigEntry> entries = new ArrayList<>();
    for (ConfigParser.Item item : ConfigParser.items(text)) {
      if (!item.isHeader() && !item.section().isEmpty()) {
        entries.add(new ConfigEntry(item.key(), item.value()));
      }
    }
    return entries;
  }

  /** As a configuration file. */
  public static String format(List<ConfigEntry> entries) {
    StringBuilder text = new StringBuilder();
    String last = "";
    for (ConfigEntry entry : entries) {
      String header = ConfigEditor.header(entry.key.substring(0, entry.key.lastIndexOf('.')));
      text.append(header.equals(last) ? "" : header).append('\t').append(entry.name());
      text.append(" = ").append(GitConfig.quote(entry.value)).append('\n');
      last = header;
    }
    return text.toString();
  }

  public String section() {
    return key.substring(0, key.indexOf('.'));
  }

  /** Empty if the key has none. */
  public String subsection() {
    int start = key.indexOf('.') + 1;
    return key.substring(start, Math.max(start, key.lastIndexOf('.')));
  }

  public String name() {
    return key.substring(key.lastIndexOf('.') + 1);
  }

  /** The key with * in place of its subsection, as in "remote.*.url". */
  public String shape() {
    return subsection().isEmpty() ? key : section() + ".*." + name();
  }

  public boolean isInclude() {
    return key.equals("include.path") || shape().equals("includeif.*.path");
  }

  public ConfigEntry with(String other) {
    return new ConfigEntry(key, other);
  }
}
