package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.policy.LiveGrant;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What the user has allowed and denied during a run, and the ports that it publishes. */
final class GrantTable {
  /** The flag under which hosts are listed beside the kinds of {@link LiveGrant}. */
  static final String HOST = "--allow-host";

  private static final int MAX_CHANGES = 1000;

  private sealed interface Grant {
    /** Whether nothing is left of an earlier one. */
    boolean overrides(Grant earlier);

    Map<String, Object> describe();
  }

  private record OfHosts(RuntimeRule rule) implements Grant {
    @Override
    public boolean overrides(Grant earlier) {
      return earlier instanceof OfHosts(RuntimeRule other)
          && (rule.pattern().wildcard() || !other.pattern().wildcard())
          && rule.matches(other.pattern().base())
          && rule.allows() != other.allows();
    }

    @Override
    public Map<String, Object> describe() {
      return Json.object(
          "flag", HOST, "value", rule.pattern().toString(), "allowed", rule.allows());
    }
  }

  private record OfResource(LiveGrant grant, boolean allows) implements Grant {
    @Override
    public boolean overrides(Grant earlier) {
      return earlier instanceof OfResource(LiveGrant other, boolean allowed)
          && allowed != allows
          && (allows
              ? other.takesBack(grant) && other.value().equals(grant.value())
              : grant.takesBack(other));
    }

    @Override
    public Map<String, Object> describe() {
      return Json.object("flag", grant.kind().flag(), "value", grant.value(), "allowed", allows);
    }
  }

  private final List<Grant> changes = new ArrayList<>();
  private final Map<String, Object> published = new LinkedHashMap<>();

  void add(String kind, Map<String, Object> event) {
    Object action = event.get("action");
    if (kind.equals("publish")) {
      String port = String.valueOf(event.get("port"));
      published.remove(port);
      if (Objects.equals(action, "open")) {
        published.put(
            port, Json.object("port", event.get("port"), "outside", event.get("outside")));
      }
    } else if (kind.equals("change") && event.get("grants") instanceof Integer failed) {
      changes
          .subList(Math.clamp(changes.size() - (long) failed, 0, changes.size()), changes.size())
          .clear();
    } else if (kind.equals("change")
        && event.get("flag") instanceof String flag
        && event.get("value") instanceof String value) {
      addResource(flag, value, Objects.equals(action, "allow"));
    } else {
      LoggedRules.addedBy(event).ifPresent(rule -> changes.add(new OfHosts(rule)));
    }
    if (changes.size() > MAX_CHANGES) {
      changes.removeFirst();
    }
  }

  private void addResource(String flag, String value, boolean allows) {
    try {
      changes.add(new OfResource(new LiveGrant(LiveGrant.Kind.of(flag), value), allows));
    } catch (BermException _) {
      // A later Berm may know more kinds. The timeline shows the event all the same.
    }
  }

  List<Object> published() {
    return List.copyOf(published.values());
  }

  /** In the order of their first mention, so that no row moves under the pointer. */
  Map<String, Object> describe() {
    Map<String, Grant> inForce = new LinkedHashMap<>();
    for (Grant grant : changes) {
      Map<String, Object> row = grant.describe();
      inForce.put(row.get("flag") + " " + row.get("value"), grant);
      inForce.values().removeIf(grant::overrides);
    }
    return Json.object("grants", inForce.values().stream().map(Grant::describe).toList());
  }
}
