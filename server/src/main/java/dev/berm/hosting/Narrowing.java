package dev.berm.hosting;

import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.address.HostPattern;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.Layers;
import dev.berm.settings.Setting;
import java.util.ArrayList;
import java.util.List;

/**
 * Applies a request's network options to a template. The result reaches nothing that the template
 * does not.
 */
final class Narrowing {
  private static final List<String> EVERYWHERE = List.of("0.0.0.0/0", "::/0");
  private static final String SOURCE = "the request";

  private Narrowing() {}

  static List<Setting> apply(Layers template, Fields request) {
    List<String> allowed = request.object("network").texts("allowOut");
    List<String> denied = request.object("network").texts("denyOut");
    boolean closed =
        !request.truth("allow_internet_access").orElse(true)
            || denied.stream().anyMatch(EVERYWHERE::contains);
    List<Setting> settings = new ArrayList<>(template.settings());
    // With any list of allowed hosts, the others are closed.
    if (closed || !allowed.isEmpty()) {
      settings.removeIf(setting -> setting.key() == Key.ALLOW || setting.key() == Key.HOST_PORTS);
      allowed.forEach(text -> settings.add(grant(template, pattern(text))));
      settings.add(
          Setting.written(Key.MODE, allowed.isEmpty() ? "none" : "listed", Layer.FLAG, SOURCE));
    }
    denied.stream()
        .filter(text -> !EVERYWHERE.contains(text))
        .forEach(text ->
            settings.add(Setting.written(Key.DENY, pattern(text).toString(), Layer.FLAG, SOURCE)));
    return settings;
  }

  private static HostPattern pattern(String text) {
    if (text.contains("/") && !text.matches("[\\d.]+/32")) {
      throw Refusal.unsupported("ranges of addresses, such as " + text);
    }
    try {
      return HostPattern.parse(text.replace("/32", ""));
    } catch (IllegalArgumentException e) {
      throw new Refusal(400, String.valueOf(e.getMessage()));
    }
  }

  private static Setting grant(Layers template, HostPattern wanted) {
    NetworkRules rules = new NetworkRules(template);
    // Only a wildcard or the public mode allows a name that nobody could have listed.
    HostName host =
        wanted.wildcard()
            ? pattern(Tokens.make(32) + "." + wanted.base().host()).base().host()
            : wanted.base().host();
    List<Integer> ports =
        wanted.base().port() == Endpoint.NO_PORT ? List.of(80, 443) : List.of(wanted.base().port());
    if (!ports.stream().allMatch(port -> rules.mayConnect(new Endpoint(host, port)).allowed())) {
      throw new Refusal(
          403,
          "the template does not allow "
              + wanted
              + ", and a request can only narrow it; ask the server's operator");
    }
    // A written grant also opens a private address that it names. An answer opens none.
    return template.all(Key.ALLOW).stream()
        .filter(setting -> setting.as(HostPattern::parse).equals(wanted))
        .findFirst()
        .orElse(Setting.written(Key.ALLOW, wanted.toString(), Layer.ANSWER, SOURCE));
  }
}
