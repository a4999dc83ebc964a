package dev.berm.cli.ui;

import dev.berm.config.PolicyKey;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.NetworkRules.Listed;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.LiveGrant;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** A run's rules for hosts, as its log tells them: those of the plan, and the user's changes. */
final class LoggedRules {
  private LoggedRules() {}

  /** Leaves out the rules for private addresses, which only a connection can put to the test. */
  static NetworkRules ofPlan(Map<String, Object> plan) {
    Map<?, ?> network = Json.map(plan, "network");
    NetworkMode mode =
        Stream.of(NetworkMode.ASK, NetworkMode.PUBLIC)
            .filter(each -> each.toString().equals(network.get("mode")))
            .findFirst()
            .orElse(NetworkMode.LISTED);
    return new NetworkRules(
        new NetworkRules.Configured(
            new Listed<>(mode, RuleSource.builtIn("--network " + mode)),
            listed(network, PolicyKey.ALLOW),
            List.of(),
            listed(network, PolicyKey.DENY),
            List.of(),
            Map.of(),
            Map.of(),
            Optional.empty(),
            Optional.empty()),
        PolicyKey::remedyFor,
        List.of());
  }

  private static List<Listed<HostPattern>> listed(Map<?, ?> network, PolicyKey key) {
    List<Listed<HostPattern>> listed = new ArrayList<>();
    for (Object item : Json.list(network, "rules")) {
      if (item instanceof Map<?, ?> rule && key.word().equals(rule.get("key"))) {
        RuleSource source = RuleSource.builtIn(String.valueOf(rule.get("rule")));
        pattern(String.valueOf(rule.get("value")))
            .ifPresent(hosts -> listed.add(new Listed<>(hosts, source)));
      }
    }
    return listed;
  }

  /** The rule that an event adds, if it is a change or a lasting answer about hosts. */
  static Optional<RuntimeRule> addedBy(Map<String, Object> event) {
    Object kind = event.get("kind");
    if (Objects.equals(kind, "answer")
        && List.of("run", "always", "no").contains(String.valueOf(event.get("answer")))
        && !event.containsKey("error")) {
      boolean allows = Objects.equals(event.get("verdict"), "allowed");
      return rule(event.get("host") + ":" + event.get("port"), allows);
    }
    if (!Objects.equals(kind, "change")) {
      return Optional.empty();
    }
    boolean allows = Objects.equals(event.get("action"), "allow");
    if (LiveGrant.Kind.HOST_PORT.flag().equals(event.get("flag"))) {
      return rule(HostName.LOCALHOST + ":" + event.get("value"), allows);
    }
    return event.get("pattern") instanceof String hosts ? rule(hosts, allows) : Optional.empty();
  }

  private static Optional<RuntimeRule> rule(String hosts, boolean allows) {
    String text = (allows ? "you allowed " : "you denied ") + hosts;
    RuleSource source = new RuleSource(text, SettingSource.FLAG, "during the run");
    return pattern(hosts).map(pattern -> new RuntimeRule(pattern, allows, source));
  }

  /** Empty for text that no rule can name, such as a malformed name that a sandbox looked up. */
  static Optional<HostPattern> pattern(String text) {
    try {
      return Optional.of(HostPattern.parse(text));
    } catch (IllegalArgumentException _) {
      return Optional.empty();
    }
  }
}
