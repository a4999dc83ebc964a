package dev.berm.core.rules;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Whether an access is allowed, by which rule, and for a refusal what could allow it. */
public record RuleDecision(boolean allowed, RuleSource rule, Optional<Remedy> remedy) {
  public static RuleDecision allow(RuleSource rule) {
    return new RuleDecision(true, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule) {
    return new RuleDecision(false, rule, Optional.empty());
  }

  public static RuleDecision deny(RuleSource rule, Remedy remedy) {
    return new RuleDecision(false, rule, Optional.of(remedy));
  }

  /** The fields of a decision in logs and reports. */
  public Map<String, Object> describe() {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("verdict", allowed ? "allowed" : "denied");
    fields.put("rule", rule.text());
    fields.put("source", rule.source());
    remedy.flatMap(Remedy::flag).ifPresent(flag -> fields.put("flag", flag));
    remedy.ifPresent(setting -> fields.put("line", setting.line()));
    return fields;
  }
}
