package dev.berm.server;

import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Tokens;
import java.util.ArrayList;
import java.util.List;

/** Applies a request's network options to a template. They can only narrow it. */
final class NetworkRestriction {
  private static final List<String> EVERYWHERE = List.of("0.0.0.0/0", "::/0");
  private static final String SOURCE = "the request";

  private NetworkRestriction() {}

  static List<Setting> apply(MergedSettings template, JsonBody request) {
    List<String> allowed = request.object("network").texts("allowOut");
    List<String> denied = request.object("network").texts("denyOut");
    boolean closed =
        !request.bool("allow_internet_access").orElse(true)
            || denied.stream().anyMatch(EVERYWHERE::contains);
    List<Setting> settings = new ArrayList<>(template.all());
    // With any list of allowed hosts, the others are closed.
    if (closed || !allowed.isEmpty()) {
      settings.removeIf(
          setting -> setting.key() == PolicyKey.ALLOW || setting.key() == PolicyKey.HOST_PORTS);
      allowed.forEach(text -> settings.add(grant(template, pattern(text))));
      String mode = allowed.isEmpty() ? "none" : "listed";
      settings.add(Setting.written(PolicyKey.MODE, mode, SettingSource.FLAG, SOURCE));
    }
    for (String text : denied) {
      if (!EVERYWHERE.contains(text)) {
        String host = pattern(text).toString();
        settings.add(Setting.written(PolicyKey.DENY, host, SettingSource.FLAG, SOURCE));
      }
    }
    return settings;
  }

  private static HostPattern pattern(String text) {
    if (text.contains("/") && !text.matches("[\\d.]+/32")) {
      throw HttpError.unsupported("ranges of addresses, such as " + text);
    }
    try {
      return HostPattern.parse(text.replace("/32", ""));
    } catch (IllegalArgumentException e) {
      throw new HttpError(400, String.valueOf(e.getMessage()));
    }
  }

  private static Setting grant(MergedSettings template, HostPattern wanted) {
    NetworkRules rules = NetworkSettings.rules(template);
    // Only a wildcard or the public mode allows a name that nobody could have listed.
    HostName host =
        wanted.wildcard()
            ? pattern(Tokens.make(32) + "." + wanted.base().host()).base().host()
            : wanted.base().host();
    List<Integer> ports =
        wanted.base().port() == Endpoint.NO_PORT ? List.of(80, 443) : List.of(wanted.base().port());
    if (!ports.stream().allMatch(port -> rules.mayConnect(new Endpoint(host, port)).allowed())) {
      throw new HttpError(
          403,
          "the template does not allow %s, and a request can only narrow it; ask the server's operator"
              .formatted(wanted));
    }
    // The template's own grant may open a private address. One at the level of an answer cannot.
    return template.all(PolicyKey.ALLOW).stream()
        .filter(setting -> setting.as(HostPattern::parse).equals(wanted))
        .findFirst()
        .orElse(Setting.written(PolicyKey.ALLOW, wanted.toString(), SettingSource.ANSWER, SOURCE));
  }
}
