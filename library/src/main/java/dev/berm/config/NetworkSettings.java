package dev.berm.config;

import dev.berm.BermException;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.NetworkRules.Listed;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.Subnet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads the keys of [network] into rules. */
public final class NetworkSettings {
  private NetworkSettings() {}

  /** Throws at the first setting that is malformed. */
  public static NetworkRules rules(MergedSettings settings) {
    List<Listed<NetworkMode>> modes = read(settings, PolicyKey.MODE, NetworkSettings::parseMode);
    Listed<NetworkMode> mode =
        modes.isEmpty() ? new Listed<>(NetworkMode.LISTED, NetworkRules.UNLISTED) : modes.getLast();
    List<Listed<HostPattern>> allowed = read(settings, PolicyKey.ALLOW, HostPattern::parse);
    List<Listed<HostPattern>> denied = read(settings, PolicyKey.DENY, HostPattern::parse);
    List<Listed<Subnet>> subnets = new ArrayList<>();
    List<HostPattern> mirrors = new ArrayList<>();
    for (Setting setting : settings.all(PolicyKey.PRIVATE)) {
      if (setting.value().matches("[^:/]*[A-Za-z][^:/]*(:\\d+)?")) {
        mirrors.add(setting.as(HostPattern::parse));
      } else {
        subnets.add(new Listed<>(setting.as(Subnet::parse), setting.rule()));
      }
    }
    for (Setting setting : settings.all(PolicyKey.ALLOW)) {
      if (setting.fields().containsKey(Setting.MIRROR)) {
        mirrors.add(setting.as(HostPattern::parse));
      }
    }
    Map<Integer, RuleSource> hostPorts = hostPorts(settings);
    Map<Integer, RuleSource> published = published(settings, hostPorts.keySet());
    NetworkRules.Configured configured =
        new NetworkRules.Configured(
            mode,
            allowed,
            mirrors,
            denied,
            subnets,
            Collections.unmodifiableMap(hostPorts),
            mode.item() == NetworkMode.NONE ? Map.of() : Collections.unmodifiableMap(published),
            settings.switchedOn(PolicyKey.SSH_AGENT).map(Setting::rule),
            settings.switchedOn(PolicyKey.GPG_AGENT).map(Setting::rule));
    return new NetworkRules(configured, PolicyKey::remedyFor, List.of());
  }

  private static <T> List<Listed<T>> read(
      MergedSettings settings, PolicyKey key, Function<String, T> parser) {
    return settings.all(key).stream()
        .map(setting -> new Listed<>(setting.as(parser), setting.rule()))
        .toList();
  }

  static NetworkMode parseMode(String text) {
    List<String> names = Stream.of(NetworkMode.values()).map(NetworkMode::toString).toList();
    if (!names.contains(text)) {
      throw new IllegalArgumentException(
          "unknown mode \"" + text + "\"; " + DidYouMean.suggest(text, names));
    }
    return NetworkMode.valueOf(text.toUpperCase(Locale.ROOT));
  }

  /** Allowing localhost:PORT is another way to name a host port. */
  private static Map<Integer, RuleSource> hostPorts(MergedSettings settings) {
    Map<Integer, RuleSource> ports = new TreeMap<>();
    for (Setting setting : settings.all(PolicyKey.HOST_PORTS)) {
      ports.put(setting.as(Endpoint::port), setting.rule());
    }
    for (Setting setting : settings.all(PolicyKey.ALLOW)) {
      Endpoint endpoint = setting.as(HostPattern::parse).base();
      if (endpoint.host().isLocal()) {
        if (endpoint.port() == Endpoint.NO_PORT) {
          throw setting.fault(
              endpoint
                  + " is the sandbox's own; to reach a service on your machine, name its port with --host-port PORT");
        }
        ports.put(endpoint.port(), setting.rule());
      }
    }
    return ports;
  }

  private static Map<Integer, RuleSource> published(
      MergedSettings settings, Set<Integer> hostPorts) {
    Map<Integer, RuleSource> ports = new TreeMap<>();
    for (Setting setting : settings.all(PolicyKey.PUBLISH)) {
      int port = setting.as(Endpoint::port);
      Optional<String> problem = whyUnpublishable(port, hostPorts);
      if (problem.isPresent()) {
        throw setting.fault(problem.get());
      }
      ports.put(port, setting.rule());
    }
    return ports;
  }

  public static Optional<String> whyUnpublishable(int port, Set<Integer> hostPorts) {
    if (port < 1024) {
      return Optional.of("nothing inside can listen below port 1024; use a higher one");
    }
    return hostPorts.contains(port)
        ? Optional.of(
            "port " + port + " is a host port too, which would make a loop; remove one of the two")
        : Optional.empty();
  }

  /**
   * Throws if a grant during a run could have no effect.
   *
   * @param reached the hosts that it leads to, if any
   */
  public static void requireGrantable(
      NetworkRules rules, Object grant, Optional<HostPattern> reached) {
    NetworkRules.Configured configured = rules.configured();
    RuleSource obstacle = null;
    for (Listed<HostPattern> denial : configured.denied()) {
      if (reached.isPresent() && deniesAll(denial.item(), reached.get())) {
        obstacle = denial.rule();
      }
    }
    if (configured.mode().item() == NetworkMode.NONE) {
      obstacle = configured.mode().rule();
    }
    if (obstacle != null) {
      throw new BermException(
          "cannot allow %s: %s holds for the whole run; start another without it"
              .formatted(grant, obstacle));
    }
  }

  private static boolean deniesAll(HostPattern denial, HostPattern grant) {
    if (!grant.wildcard()) {
      return RuntimeRule.restricts(denial, grant.base());
    }
    return denial.wildcard()
        && (denial.restricts(grant.base())
            || new HostPattern(denial.base(), false).restricts(grant.base()));
  }
}
