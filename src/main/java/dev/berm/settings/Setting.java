package dev.berm.settings;

import dev.berm.BermException;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * One value of one key, from a file or a flag. A list gives one setting for each item.
 *
 * @param fields the keys of an item that is a table, each with its values
 */
public record Setting(Key key, String value, Rule rule, Map<String, List<Setting>> fields) {
  public Setting(Key key, String value, Rule rule) {
    this(key, value, rule, Map.of());
  }

  public static Setting flag(Key key, String value) {
    String text =
        key.flag()
            + (key.type() == Key.Type.SWITCH ? "" : " " + Printable.shellWord(shown(key, value)));
    return new Setting(key, value, new Rule(text, Layer.FLAG, "command line"));
  }

  static Setting written(Key key, String value, Layer layer, String source) {
    return new Setting(key, value, new Rule(key.line(shown(key, value)), layer, source));
  }

  /** Rules are logged, and a variable's value may be a secret. */
  private static String shown(Key key, String value) {
    return key == Key.SET ? value.substring(0, value.indexOf('=')) + "=..." : value;
  }

  /** Parses the value, and turns an IllegalArgumentException into an error that says where. */
  public <T> T as(Function<String, T> parser) {
    try {
      return parser.apply(value);
    } catch (IllegalArgumentException e) {
      throw fault(String.valueOf(e.getMessage()));
    }
  }

  public BermException fault(String problem) {
    String where = rule.layer() == Layer.FLAG ? key.flag() : rule.source() + ": " + key.path();
    return new BermException(where + ": " + problem);
  }

  public List<Setting> optional(String field) {
    return fields.getOrDefault(field, List.of());
  }

  public List<Setting> required(String field) {
    if (optional(field).isEmpty()) {
      throw fault("this entry has no \"" + field + "\"; add it");
    }
    return optional(field);
  }
}
