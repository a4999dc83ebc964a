package dev.berm.server;

import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Tokens;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A client's options for a sandbox's outbound connections. They can only narrow its template.
 *
 * @param offline whether it was asked to have no internet access
 */
public record NetworkRestriction(boolean offline, List<String> allowed, List<String> denied) {
  private static final List<String> EVERYWHERE = List.of("0.0.0.0/0", "::/0");
  private static final String SOURCE = "the request";
  private static final String INTERNET = "allow_internet_access";

  /** A pod keeps the options in an annotation, and those may have 256 KiB in all. */
  private static final int MAX_UPDATE = 32 << 10;

  /** From the body with which a client asks for a sandbox. */
  static NetworkRestriction of(JsonBody request) {
    return read(request, request.object("network"));
  }

  /** From the body of E2B's updateNetwork. */
  public static NetworkRestriction ofUpdate(JsonBody update) {
    update.requireOnly(INTERNET, "allowOut", "denyOut");
    if (Json.write(update.members()).length() > MAX_UPDATE) {
      throw new HttpError(
          413, "the update is larger than " + Quantity.formatSize(MAX_UPDATE) + "; use wildcards");
    }
    return read(update, update);
  }

  /** From a stored {@link SandboxInfo}. */
  static NetworkRestriction ofStored(JsonBody info) {
    return new NetworkRestriction(
        info.bool("offline").orElse(false), info.texts("allow_out"), info.texts("deny_out"));
  }

  private static NetworkRestriction read(JsonBody options, JsonBody lists) {
    return new NetworkRestriction(
        !options.bool(INTERNET).orElse(true), lists.texts("allowOut"), lists.texts("denyOut"));
  }

  /** The request for a sandbox, with these options in place of its own. */
  public JsonBody writtenInto(JsonBody request) {
    JsonBody network = request.object("network").with("allowOut", allowed).with("denyOut", denied);
    return request.with(INTERNET, !offline).with("network", network.members());
  }

  /** With any list of allowed hosts, the others are closed. */
  private boolean closesUnlisted() {
    return offline || !allowed.isEmpty() || denied.stream().anyMatch(EVERYWHERE::contains);
  }

  private List<HostPattern> grants() {
    return allowed.stream().map(NetworkRestriction::pattern).toList();
  }

  private List<HostPattern> denials() {
    return denied.stream()
        .filter(text -> !EVERYWHERE.contains(text))
        .map(NetworkRestriction::pattern)
        .toList();
  }

  /** Throws if these options would open anything that the present ones have closed. */
  public void requireWithin(NetworkRestriction present) {
    List<HostPattern> grants = grants();
    if (present.closesUnlisted()) {
      if (!closesUnlisted()) {
        throw widens("every host of the template", "repeat allowOut, or deny all traffic");
      }
      List<HostPattern> before = present.grants();
      for (HostPattern wanted : grants) {
        if (!endpoints(wanted).allMatch(to -> before.stream().anyMatch(old -> old.grants(to)))) {
          throw widens(wanted, "remove it from allowOut");
        }
      }
    }
    List<HostPattern> denials = denials();
    for (HostPattern old : present.denials()) {
      Endpoint example = new Endpoint(exampleHost(old), old.base().port());
      if (denials.stream().noneMatch(denial -> denial.restricts(example))
          && (!closesUnlisted() || grants.stream().anyMatch(grant -> mayReach(grant, old)))) {
        throw widens(old, "repeat it in denyOut");
      }
    }
  }

  /** Any name may resolve to a denied address, and localhost has many names. */
  private static boolean mayReach(HostPattern grant, HostPattern denial) {
    HostName denied = denial.base().host();
    return denied.address().isPresent()
        || denied.isLocal()
        || grant.covers(exampleHost(denial))
        || denial.covers(exampleHost(grant));
  }

  private static HttpError widens(Object what, String remedy) {
    return new HttpError(
        403,
        "the update would open %s, and can only narrow the sandbox's network; it replaces the earlier options, so %s"
            .formatted(what, remedy));
  }

  /** For the audit log. */
  String describe() {
    String open = closesUnlisted() ? "only " + allowed : "the template's hosts";
    return "its owner allows " + open + " and denies " + denials();
  }

  List<Setting> apply(MergedSettings template) {
    List<Setting> settings = new ArrayList<>(template.all());
    if (closesUnlisted()) {
      settings.removeIf(
          setting -> setting.key() == PolicyKey.ALLOW || setting.key() == PolicyKey.HOST_PORTS);
      grants().forEach(wanted -> settings.add(grant(template, wanted)));
      String mode = allowed.isEmpty() ? "none" : "listed";
      settings.add(Setting.written(PolicyKey.MODE, mode, SettingSource.FLAG, SOURCE));
    }
    for (HostPattern host : denials()) {
      settings.add(Setting.written(PolicyKey.DENY, host.toString(), SettingSource.FLAG, SOURCE));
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

  /** For a wildcard, a name that nobody could have listed, so only a wildcard matches it. */
  private static HostName exampleHost(HostPattern hosts) {
    HostName base = hosts.base().host();
    return hosts.wildcard() ? pattern(Tokens.make(32) + "." + base).base().host() : base;
  }

  /** Whatever allows all of these allows all that the grant does. */
  private static Stream<Endpoint> endpoints(HostPattern grant) {
    int named = grant.base().port();
    return (named == Endpoint.NO_PORT ? Stream.of(80, 443) : Stream.of(named))
        .map(port -> new Endpoint(exampleHost(grant), port));
  }

  private static Setting grant(MergedSettings template, HostPattern wanted) {
    NetworkRules rules = NetworkSettings.rules(template);
    if (!endpoints(wanted).allMatch(to -> rules.mayConnect(to).allowed())) {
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
