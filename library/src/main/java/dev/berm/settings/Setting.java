package dev.berm.settings;

import dev.berm.BermException;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One value of one key, from a file or a flag. A list gives one setting for each item.
 *
 * @param fields the keys of an item that is a table, each with its values
 */
public record Setting(Key key, String value, Rule rule, Map<String, List<Setting>> fields) {
  /** A field of each setting that a toolchain's profile has derived from the user's own tool. */
  public static final String FOUND = "found";

  /**
   * A field of a host that the user's tool is set to use, which may therefore be on a private
   * network.
   */
  public static final String MIRROR = "mirror";

  public Setting(Key key, String value, Rule rule) {
    this(key, value, rule, Map.of());
  }

  public static Setting flag(Key key, String value) {
    String text =
        key.flag()
            + (key.type() == Key.Type.SWITCH ? "" : " " + Printable.shellWord(shown(key, value)));
    return new Setting(key, value, new Rule(text, Layer.FLAG, "command line"));
  }

  /** An option of the command line. Only a switch goes without a value. */
  public static Setting option(String flag, Optional<String> value) {
    if (flag.equals(Key.PASS.flag()) && value.isPresent()) {
      return flag(value.get().contains("=") ? Key.SET : Key.PASS, value.get());
    }
    for (Key key : Key.values()) {
      if (!flag.isEmpty() && key.flag().equals(flag)) {
        if (value.isPresent() == (key.type() == Key.Type.SWITCH)) {
          throw new BermException(
              flag
                  + (value.isPresent()
                      ? " takes no value; write it alone"
                      : " needs a value; write " + flag + "=VALUE"));
        }
        return flag(key, value.orElse("true"));
      }
    }
    throw new BermException("\"" + flag + "\" is no option of a policy; see: berm run --help");
  }

  public static Setting written(Key key, String value, Layer layer, String source) {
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
