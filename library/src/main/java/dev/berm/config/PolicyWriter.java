package dev.berm.config;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes settings as the text of a policy file. */
public final class PolicyWriter {
  private PolicyWriter() {}

  /** The lines that follow the version. */
  public static List<String> lines(List<Setting> settings) {
    List<String> lines = new ArrayList<>();
    String table = "";
    for (PolicyKey key : PolicyKey.values()) {
      List<String> values = values(key, settings);
      if (!values.isEmpty() && key.type() != PolicyKey.Type.TABLES) {
        String wanted = key.path().substring(0, Math.max(0, key.path().indexOf('.')));
        if (!wanted.equals(table)) {
          table = wanted;
          lines.addAll(List.of("", "[" + table + "]"));
        }
        lines.add(key.word() + " = " + key.type().written(values));
      }
    }
    for (Setting entry : settings) {
      if (entry.key().type() == PolicyKey.Type.TABLES) {
        lines.addAll(List.of("", "[[" + entry.key().path() + "]]"));
        for (Map.Entry<String, PolicyKey.Type> field : entry.key().fields().entrySet()) {
          List<String> values =
              entry.optional(field.getKey()).stream().map(Setting::value).toList();
          if (!values.isEmpty()) {
            lines.add(field.getKey() + " = " + field.getValue().written(values));
          }
        }
      }
    }
    return lines;
  }

  /** An entry of a list of tables. Its first field names it. */
  public static Setting entry(PolicyKey key, RuleSource rule, Map<String, List<String>> fields) {
    Map<String, List<Setting>> made = new HashMap<>();
    fields.forEach((name, values) ->
        made.put(name, values.stream().map(value -> new Setting(key, value, rule)).toList()));
    String first = key.fields().keySet().iterator().next();
    return new Setting(key, requireNonNull(fields.get(first)).getFirst(), rule, Map.copyOf(made));
  }

  /** Of a variable that is set twice, the last value counts. */
  private static List<String> values(PolicyKey key, List<Setting> settings) {
    List<String> values =
        settings.stream().filter(setting -> setting.key() == key).map(Setting::value).toList();
    if (key != PolicyKey.SET) {
      return values;
    }
    Map<String, String> byName = new LinkedHashMap<>();
    for (String value : values) {
      String[] parts = value.split("=", 2);
      byName.put(parts[0], TerminalEscaper.toml(parts[0]) + " = " + TerminalEscaper.toml(parts[1]));
    }
    return List.copyOf(byName.values());
  }
}
