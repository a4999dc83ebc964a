package dev.berm.core.rules;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Decides which hosts, ports and addresses the sandbox may reach. */
public final class NetworkRules {
  public static final RuleSource UNLISTED = RuleSource.builtIn("only listed hosts can be reached");
  private static final RuleSource UNLISTED_PORT =
      RuleSource.builtIn("only listed ports of the host's localhost can be reached");

  /** A configured value, and the rule that gave it. */
  public record Listed<T>(T item, RuleSource rule) {}

  /**
   * The rules that a run starts with. In each list, the last match names the rule.
   *
   * @param mirrors allowed hosts that may have a private address
   * @param subnets the special addresses that allowed names may have
   * @param hostPorts the ports of the outside localhost that appear inside
   * @param published the ports of the sandbox's localhost that appear outside
   */
  public record Configured(
      Listed<NetworkMode> mode,
      List<Listed<HostPattern>> allowed,
      List<HostPattern> mirrors,
      List<Listed<HostPattern>> denied,
      List<Listed<Subnet>> subnets,
      Map<Integer, RuleSource> hostPorts,
      Map<Integer, RuleSource> published,
      Optional<RuleSource> sshAgent,
      Optional<RuleSource> gpgAgent) {}

  private final Configured configured;
  private final Listed<NetworkMode> mode;
  private final Remedy.Writer remedies;

  /** The latest first. */
  private final List<RuntimeRule> added;

  public NetworkRules(Configured configured, Remedy.Writer remedies, List<RuntimeRule> added) {
    this.configured = configured;
    this.mode = configured.mode;
    this.remedies = remedies;
    this.added = added;
  }

  private static <T> Optional<RuleSource> find(List<Listed<T>> list, Predicate<T> test) {
    return list.reversed().stream()
        .filter(listed -> test.test(listed.item))
        .findFirst()
        .map(Listed::rule);
  }

  /**
   * These rules and one more, which replaces any added rule of the same pattern. The latest added
   * rule that matches wins, but none beats a configured denial or the mode "none".
   */
  public NetworkRules with(RuntimeRule rule) {
    List<RuntimeRule> all = new ArrayList<>(added);
    all.removeIf(other -> other.pattern().equals(rule.pattern()));
    all.addFirst(rule);
    return new NetworkRules(configured, remedies, all);
  }

  public Configured configured() {
    return configured;
  }

  /** The mode in effect: with nothing listed, there is no network. */
  public NetworkMode mode() {
    boolean empty =
        mode.item == NetworkMode.LISTED
            && configured.allowed.isEmpty()
            && configured.hostPorts.isEmpty()
            && configured.published.isEmpty();
    return empty ? NetworkMode.NONE : mode.item;
  }

  /** 80, 443, and every port that a grant names. */
  public Set<Integer> namedPorts() {
    Set<Integer> ports = new TreeSet<>(List.of(80, 443));
    configured.allowed.forEach(listed -> ports.add(listed.item.base().port()));
    added.forEach(rule -> ports.add(rule.pattern().base().port()));
    ports.remove(Endpoint.NO_PORT);
    return ports;
  }

  /** The ports of the outside localhost that appear inside. */
  public List<Integer> hostPorts() {
    Set<Integer> ports = new TreeSet<>(configured.hostPorts.keySet());
    added.forEach(rule -> ports.add(rule.pattern().base().port()));
    return ports.stream()
        .filter(port -> mayConnect(new Endpoint(HostName.LOCALHOST, port)).allowed())
        .toList();
  }

  /** Whether the name exists inside: if any of its ports can be reached, or asked about. */
  public RuleDecision mayResolve(HostName host) {
    Endpoint name = new Endpoint(host, Endpoint.NO_PORT);
    Optional<RuleSource> listed =
        find(configured.allowed, pattern -> pattern.covers(host)).or(() -> addedRule(name, true));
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
    return find(configured.denied, pattern -> RuntimeRule.restricts(pattern, to))
        .or(() -> addedRule(to, false));
  }

  private Optional<RuleSource> grant(Endpoint to) {
    return to.host().isLocal()
        ? Optional.ofNullable(configured.hostPorts.get(to.port())).or(() -> addedRule(to, true))
        : find(configured.allowed, pattern -> pattern.grants(to)).or(() -> addedRule(to, true));
  }

  private Optional<RuleSource> addedRule(Endpoint to, boolean allows) {
    for (RuntimeRule rule : added) {
      if (rule.matches(to)) {
        return rule.allows() == allows ? Optional.of(rule.rule()) : Optional.empty();
      }
    }
    return Optional.empty();
  }

  /** Decides on the name and port. {@link #mayDial} decides on the resolved address. */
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
      return RuleDecision.deny(
          UNLISTED_PORT, remedies.write(Remedy.Kind.HOST_PORT, Integer.toString(to.port())));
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
        : RuleDecision.deny(
            unlisted,
            remedies.write(Remedy.Kind.HOST, to.isWeb() ? to.host().toString() : to.toString()));
  }

  /**
   * Decides on one address of an endpoint that {@link #mayConnect} allowed.
   *
   * @param ownAddress whether the address belongs to one of this machine's interfaces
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
    // The sandbox picks what the user is asked, so a yes opens no more than the public mode.
    boolean chosen = listed.isPresent() && listed.get().layer() != SettingSource.ANSWER;
    Optional<String> kind =
        SpecialRanges.kindOf(address)
            .or(() ->
                ownAddress && !chosen
                    ? Optional.of("this machine's own address")
                    : Optional.empty());
    boolean namedByAddress = chosen && to.host().address().isPresent();
    boolean mirror =
        !configured.mirrors.isEmpty()
            && SpecialRanges.isPrivate(address)
            && configured.mirrors.stream().anyMatch(host -> host.grants(to));
    if (kind.isEmpty()
        || namedByAddress
        || mirror
        || find(configured.subnets, subnet -> subnet.contains(address)).isPresent()) {
      return decide(to, listed);
    }
    String plain = numeric.host().toString().replace("[", "").replace("]", "");
    return RuleDecision.deny(
        RuleSource.builtIn(plain + " is " + kind.get()),
        remedies.write(Remedy.Kind.PRIVATE_ADDRESS, plain));
  }

  /** Other configured rules. The added denials stay, and the added grants do not. */
  public NetworkRules reconfigured(Configured next) {
    return new NetworkRules(next, remedies, added.stream().filter(rule -> !rule.allows()).toList());
  }
}
