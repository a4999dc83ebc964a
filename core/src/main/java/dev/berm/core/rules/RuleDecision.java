package dev.berm.core.rules;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.Json;
import java.util.Map;
import java.util.Optional;

/**
 * The answer to "may it?".
 *
 * @param remedy for a refusal, the setting that would lift it, if a setting can
 */
public record RuleDecision(boolean allowed, RuleSource rule, Optional<Remedy> remedy) {
  /** A setting to add, as a flag or as a line in a policy file. */
  public record Remedy(PolicyKey key, String value) {
    /** Empty if only a file can hold this setting. */
    public Optional<String> flag() {
      return key.flag().isEmpty()
          ? Optional.empty()
          : Optional.of(key.flag() + " " + TerminalEscaper.shellWord(value));
    }

    /** The flag if there is one, and else the policy's text on one line. */
    public String brief() {
      return flag().orElseGet(() -> line().replaceFirst("\n", " ").replace("\n", ", "));
    }

    public String line() {
      return key.line(value);
    }
  }

  public static RuleDecision allow(RuleSource rule) {
    return new RuleDecision(true, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule) {
    return new RuleDecision(false, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule, PolicyKey key, Object value) {
    return new RuleDecision(false, rule, Optional.of(new Remedy(key, value.toString())));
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
