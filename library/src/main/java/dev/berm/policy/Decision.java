package dev.berm.policy;

import dev.berm.settings.Key;
import dev.berm.settings.Rule;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.Map;
import java.util.Optional;

/**
 * The answer to "may it?".
 *
 * @param remedy for a refusal, the setting that would lift it, if a setting can
 */
public record Decision(boolean allowed, Rule rule, Optional<Remedy> remedy) {
  /** A setting to add, as a flag or as a line in a policy file. */
  public record Remedy(Key key, String value) {
    /** Empty if only a file can hold this setting. */
    public Optional<String> flag() {
      return key.flag().isEmpty()
          ? Optional.empty()
          : Optional.of(key.flag() + " " + Printable.shellWord(value));
    }

    /** The flag if there is one, and else the policy's text on one line. */
    public String brief() {
      return flag().orElseGet(() -> line().replaceFirst("\n", " ").replace("\n", ", "));
    }

    public String line() {
      return key.line(value);
    }
  }

  public static Decision allow(Rule rule) {
    return new Decision(true, rule, Optional.empty());
  }

  public static Decision deny(Rule rule) {
    return new Decision(false, rule, Optional.empty());
  }

  static Decision deny(Rule rule, Key key, Object value) {
    return new Decision(false, rule, Optional.of(new Remedy(key, value.toString())));
  }

  /** The fields that the audit log and {@code why --json} share. */
  public Map<String, Object> describe() {
    return Json.object(
        "verdict", allowed ? "allowed" : "denied",
        "rule", rule.text(),
        "source", rule.source(),
        "flag", remedy.flatMap(Remedy::flag).orElse(null),
        "line", remedy.map(Remedy::line).orElse(null));
  }
}
