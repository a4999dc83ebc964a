package dev.berm.core.rules;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Decides which hosts, ports and addresses the sandbox may reach. */
public final class NetworkRules {
  private static final RuleSource UNLISTED = RuleSource.builtIn("only listed hosts can be reached");
  private static final RuleSource UNLISTED_PORT =
      RuleSource.builtIn("only listed ports of the host's localhost can be reached");

  private record Listed<T>(T item, RuleSource rule) {}

  private final Listed<NetworkMode> mode;
  private final List<Listed<HostPattern>> allowed;
  private final List<HostPattern> mirrors;
  private final List<Listed<HostPattern>> denied;
  private final List<Listed<Subnet>> subnets;
  private final Map<Integer, RuleSource> hostPorts;
  private final Map<Integer, RuleSource> published;
  private final Optional<RuleSource> sshAgent;
  private final Optional<RuleSource> gpgAgent;

  /** The latest first. */
  private final List<RuntimeRule> amendments;

  private NetworkRules(NetworkRules written, List<RuntimeRule> amendments) {
    this.mode = written.mode;
    this.allowed = written.allowed;
    this.mirrors = written.mirrors;
    this.denied = written.denied;
    this.subnets = written.subnets;
    this.hostPorts = written.hostPorts;
    this.published = written.published;
    this.sshAgent = written.sshAgent;
    this.gpgAgent = written.gpgAgent;
    this.amendments = amendments;
  }

  public NetworkRules(MergedSettings settings) {
    hostPorts = new TreeMap<>();
    published = new TreeMap<>();
    mirrors = new ArrayList<>();
    amendments = List.of();
    List<Listed<NetworkMode>> modes = read(settings, PolicyKey.MODE, NetworkMode::parse);
    mode = modes.isEmpty() ? new Listed<>(NetworkMode.LISTED, UNLISTED) : modes.getLast();
    allowed = read(settings, PolicyKey.ALLOW, HostPattern::parse);
    denied = read(settings, PolicyKey.DENY, HostPattern::parse);
    subnets = read(settings, PolicyKey.PRIVATE, Subnet::parse);
    read(settings, PolicyKey.HOST_PORTS, Endpoint::port)
        .forEach(port -> hostPorts.put(port.item, port.rule));
    for (Setting setting : settings.all(PolicyKey.ALLOW)) {
      Endpoint endpoint = setting.as(HostPattern::parse).base();
      if (setting.fields().containsKey(Setting.MIRROR)) {
        mirrors.add(setting.as(HostPattern::parse));
      }
      if (endpoint.host().isLocal()) {
        if (endpoint.port() == Endpoint.NO_PORT) {
          throw setting.fault(
              endpoint
                  + " is the sandbox's own; to reach a service on the host, name its port with --host-port PORT");
        }
        hostPorts.put(endpoint.port(), setting.rule());
      }
    }
    for (Setting setting : settings.all(PolicyKey.PUBLISH)) {
      int port = setting.as(Endpoint::port);
      if (hostPorts.containsKey(port) || port < 1024) {
        throw setting.fault(
            port < 1024
                ? "nothing inside can listen below port 1024; use a higher one"
                : "port "
                    + port
                    + " is a host port too, which would make a loop; remove one of the two");
      }
      if (mode.item != NetworkMode.NONE) {
        published.put(port, setting.rule());
      }
    }
    sshAgent = sshAgentGrant(settings);
    gpgAgent = settings.switchedOn(PolicyKey.GPG_AGENT).map(Setting::rule);
  }

  public static Optional<RuleSource> sshAgentGrant(MergedSettings settings) {
    return settings.switchedOn(PolicyKey.SSH_AGENT).map(Setting::rule);
  }

  private static <T> List<Listed<T>> read(
      MergedSettings settings, PolicyKey key, Function<String, T> parser) {
    return settings.all(key).stream()
        .map(setting -> new Listed<>(setting.as(parser), setting.rule()))
        .toList();
  }

  private static <T> Optional<RuleSource> find(List<Listed<T>> list, Predicate<T> test) {
    return list.reversed().stream()
        .filter(listed -> test.test(listed.item))
        .findFirst()
        .map(Listed::rule);
  }

  /**
   * These rules and one more, which replaces any amendment of the same pattern. The latest
   * amendment that matches an endpoint counts, but none beats a written denial or the mode "none".
   */
  public NetworkRules with(RuntimeRule amendment) {
    String pattern = amendment.pattern().toString();
    Stream<RuntimeRule> others =
        amendments.stream().filter(other -> !other.pattern().toString().equals(pattern));
    return new NetworkRules(this, Stream.concat(Stream.of(amendment), others).toList());
  }

  /** Stops if a grant of this pattern, made during a run, could have no effect. */
  public void requireGrantable(HostPattern pattern) {
    Endpoint base = pattern.base();
    Optional<RuleSource> obstacle =
        mode.item == NetworkMode.NONE
            ? Optional.of(mode.rule)
            : find(denied, denial -> swallows(denial, pattern));
    if (obstacle.isPresent()) {
      throw new BermException(
          "cannot allow "
              + pattern
              + ": "
              + obstacle.get()
              + " holds for the whole run; start another without it");
    }
    if (base.host().isLocal() && !hostPorts.containsKey(base.port())) {
      throw new BermException(
          "cannot allow "
              + pattern
              + ": ports of the host are opened at launch; start another run with --host-port PORT");
    }
  }

  private static boolean swallows(HostPattern denial, HostPattern grant) {
    if (!grant.wildcard()) {
      return RuntimeRule.restricts(denial, grant.base());
    }
    return denial.wildcard()
        && (denial.restricts(grant.base())
            || new HostPattern(denial.base(), false).restricts(grant.base()));
  }

  /** The mode in effect: with nothing listed, there is no network. */
  public NetworkMode mode() {
    boolean empty =
        mode.item == NetworkMode.LISTED
            && allowed.isEmpty()
            && hostPorts.isEmpty()
            && published.isEmpty();
    return empty ? NetworkMode.NONE : mode.item;
  }

  public boolean reachesOtherHosts() {
    return mode.item == NetworkMode.PUBLIC
        || mode.item == NetworkMode.ASK
        || (mode.item == NetworkMode.LISTED && !allowed.isEmpty());
  }

  /** The ports of the sandbox's localhost that appear on the host. */
  public Map<Integer, RuleSource> published() {
    return Collections.unmodifiableMap(published);
  }

  /** The rule that grants gpg-agent, if one does. */
  public Optional<RuleSource> gpgAgent() {
    return gpgAgent;
  }

  /** The rule that grants ssh-agent, if one does. */
  public Optional<RuleSource> sshAgent() {
    return sshAgent;
  }

  /** The web's ports, and those that any grant of a host names. */
  public Set<Integer> namedPorts() {
    Set<Integer> ports = new TreeSet<>(List.of(80, 443));
    allowed.forEach(listed -> ports.add(listed.item.base().port()));
    amendments.forEach(amendment -> ports.add(amendment.pattern().base().port()));
    ports.remove(Endpoint.NO_PORT);
    return ports;
  }

  /** The ports of the host's localhost that appear inside. */
  public List<Integer> hostPorts() {
    return hostPorts.keySet().stream()
        .filter(port -> mayConnect(new Endpoint(HostName.LOCALHOST, port)).allowed())
        .toList();
  }

  /** Whether the name exists inside: if any of its ports can be reached, or asked about. */
  public RuleDecision mayResolve(HostName host) {
    Endpoint name = new Endpoint(host, Endpoint.NO_PORT);
    Optional<RuleSource> listed =
        find(allowed, pattern -> pattern.covers(host)).or(() -> amended(name, true));
    return decide(
        name, listed.isEmpty() && mode.item == NetworkMode.ASK ? Optional.of(mode.rule) : listed);
  }

  /** Whether the user is asked about an endpoint: no rule decides it, and a yes could open it. */
  public boolean mayAsk(Endpoint to) {
    if (mode.item != NetworkMode.ASK
        || to.host().isLocal()
        || to.port() == Endpoint.NO_PORT
        || grant(to).isPresent()
        || denial(to).isPresent()) {
      return false;
    }
    RuleSource yes = new RuleSource("yes", SettingSource.ANSWER, "supposed");
    return with(new RuntimeRule(new HostPattern(to, false), true, yes)).mayConnect(to).allowed();
  }

  /** The rule that explicitly denies an endpoint, if one does. */
  public Optional<RuleSource> denial(Endpoint to) {
    return find(denied, pattern -> RuntimeRule.restricts(pattern, to)).or(() -> amended(to, false));
  }

  private Optional<RuleSource> grant(Endpoint to) {
    return to.host().isLocal()
        ? Optional.ofNullable(hostPorts.get(to.port()))
        : find(allowed, pattern -> pattern.grants(to)).or(() -> amended(to, true));
  }

  private Optional<RuleSource> amended(Endpoint to, boolean allows) {
    for (RuntimeRule amendment : amendments) {
      if (amendment.matches(to)) {
        return amendment.allows() == allows ? Optional.of(amendment.rule()) : Optional.empty();
      }
    }
    return Optional.empty();
  }

  /** Judges the name and port. The address that the name has is judged by {@link #mayDial}. */
  public RuleDecision mayConnect(Endpoint to) {
    RuleDecision decision = decide(to, grant(to));
    Optional<InetAddress> address = to.host().address();
    return decision.allowed() && address.isPresent() ? mayDial(to, address.get(), false) : decision;
  }

  private RuleDecision decide(Endpoint to, Optional<RuleSource> listed) {
    Optional<RuleSource> denial = denial(to);
    if (denial.isPresent() || mode.item == NetworkMode.NONE) {
      return RuleDecision.deny(denial.orElse(mode.rule));
    }
    if (listed.isPresent()) {
      return RuleDecision.allow(listed.get());
    }
    if (to.host().isLocal()) {
      return RuleDecision.deny(UNLISTED_PORT, PolicyKey.HOST_PORTS, to.port());
    }
    RuleSource unlisted =
        mode.item == NetworkMode.ASK
            ? new RuleSource(
                mode.rule.text() + ": an unlisted host needs your yes",
                mode.rule.layer(),
                mode.rule.source())
            : UNLISTED;
    return mode.item == NetworkMode.PUBLIC
        ? RuleDecision.allow(mode.rule)
        : RuleDecision.deny(unlisted, PolicyKey.ALLOW, to.isWeb() ? to.host() : to);
  }

  /**
   * Judges one address of an endpoint that {@link #mayConnect} allowed.
   *
   * @param ownAddress whether the address belongs to one of this machine's network cards
   */
  public RuleDecision mayDial(Endpoint to, InetAddress address, boolean ownAddress) {
    if (to.host().isLocal()) {
      return decide(to, grant(to));
    }
    Endpoint numeric = new Endpoint(HostName.of(address), to.port());
    Optional<RuleSource> denial = denial(numeric);
    if (denial.isPresent()) {
      return RuleDecision.deny(denial.get());
    }
    Optional<RuleSource> listed = grant(to);
    // The sandbox chose what an answer is about, so a yes opens no more than the public mode does.
    boolean chosen = listed.isPresent() && listed.get().layer() != SettingSource.ANSWER;
    Optional<String> kind =
        SpecialRanges.kindOf(address)
            .or(() ->
                ownAddress && !chosen
                    ? Optional.of("this machine's own address")
                    : Optional.empty());
    boolean namedByAddress = chosen && to.host().address().isPresent();
    boolean mirror =
        !mirrors.isEmpty()
            && SpecialRanges.isPrivate(address)
            && mirrors.stream().anyMatch(host -> host.grants(to));
    if (kind.isEmpty()
        || namedByAddress
        || mirror
        || find(subnets, subnet -> subnet.contains(address)).isPresent()) {
      return decide(to, listed);
    }
    String plain = numeric.host().toString().replace("[", "").replace("]", "");
    return RuleDecision.deny(
        RuleSource.builtIn(plain + " is " + kind.get()), PolicyKey.PRIVATE, plain);
  }
}
