package dev.berm.config;

import dev.berm.BermException;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One value of one key, from a file or a flag. A list gives one setting for each item.
 *
 * @param fields the keys of an item that is a table, each with its values
 */
public record Setting(
    PolicyKey key, String value, RuleSource rule, Map<String, List<Setting>> fields) {
  /** A field of each setting that a toolchain's profile has derived from the user's own tool. */
  public static final String FOUND = "found";

  /** A field of a host that the user's tool is set to use, and that may have a private address. */
  public static final String MIRROR = "mirror";

  /** A field of a grant that comes from an agent's own option, and so lifts no denial. */
  public static final String OF_AGENT = "of agent";

  public Setting(PolicyKey key, String value, RuleSource rule) {
    this(key, value, rule, Map.of());
  }

  public static Setting flag(PolicyKey key, String value) {
    String text =
        key.flag() + (key.isSwitch() ? "" : " " + TerminalEscaper.shellWord(shown(key, value)));
    return new Setting(key, value, new RuleSource(text, SettingSource.FLAG, "command line"));
  }

  /** An option of the command line. Only a switch goes without a value. */
  public static Setting option(OptionWord word) {
    String flag = word.flag();
    Optional<String> value = word.value();
    if (flag.equals(PolicyKey.PASS.flag()) && value.isPresent()) {
      return flag(value.get().contains("=") ? PolicyKey.SET : PolicyKey.PASS, value.get());
    }
    for (PolicyKey key : PolicyKey.values()) {
      if (!flag.isEmpty() && key.flag().equals(flag)) {
        if (key.isSwitch()) {
          word.requireNoValue();
        } else if (value.isEmpty()) {
          throw new BermException(flag + " needs a value; write " + flag + "=VALUE");
        }
        return flag(key, value.orElse("true"));
      }
    }
    throw new BermException("\"" + flag + "\" is no option of a policy; see: berm run --help");
  }

  public static Setting written(PolicyKey key, String value, SettingSource layer, String source) {
    return new Setting(key, value, new RuleSource(key.line(shown(key, value)), layer, source));
  }

  /** Rules are logged, and a variable's value may be a secret. */
  private static String shown(PolicyKey key, String value) {
    return key == PolicyKey.SET ? value.substring(0, value.indexOf('=')) + "=..." : value;
  }

  /** Checks the name of an environment variable, for {@link #as}. */
  public static String variableName(String text, boolean mayBePrefix) {
    String name = mayBePrefix && text.endsWith("*") ? text.substring(0, text.length() - 1) : text;
    boolean valid = !name.isEmpty();
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      boolean letter = c == '_' || (c < 128 && Character.isLetter(c));
      valid &= letter || (i > 0 && "0123456789.-".indexOf(c) >= 0);
    }
    if (!valid) {
      String shown = text.contains("=") ? text.substring(0, text.indexOf('=')) + "=..." : text;
      throw new IllegalArgumentException(
          '"' + shown + "\" is not a variable's name; use letters, digits and underscores");
    }
    return text;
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
    return new BermException(origin() + ": " + problem);
  }

  /** Where this was written, for the start of an error message. */
  public String origin() {
    if (fields.containsKey(OF_AGENT)) {
      return rule.text();
    }
    return rule.layer() == SettingSource.FLAG ? key.flag() : rule.source() + ": " + key.path();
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
