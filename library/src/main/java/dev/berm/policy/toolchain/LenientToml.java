package dev.berm.policy.toolchain;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.tomlj.TomlArray;
import org.tomlj.TomlTable;

/** Another tool's TOML, in which a value of an unexpected type counts as absent. */
final class LenientToml {
  private LenientToml() {}

  static Optional<String> text(TomlTable table, String key) {
    return table.get(key) instanceof String text ? Optional.of(text) : Optional.empty();
  }

  static List<Object> list(TomlTable table, String key) {
    return table.get(key) instanceof TomlArray array ? array.toList() : List.of();
  }

  /** The tables in a table, by name. */
  static Map<String, TomlTable> within(TomlTable table, String key) {
    Map<String, TomlTable> found = new TreeMap<>();
    if (table.get(key) instanceof TomlTable outer) {
      for (String name : outer.keySet()) {
        if (outer.get(List.of(name)) instanceof TomlTable inner) {
          found.put(name, inner);
        }
      }
    }
    return found;
  }
}
