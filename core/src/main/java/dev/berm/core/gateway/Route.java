package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An allowed endpoint, with its checked addresses.
 *
 * @param plainHttp whether it is for that protocol, which may have a proxy of its own
 * @param rules those that allowed it
 * @param logOne logs one connection
 */
@SuppressWarnings("ReferenceEquality") // each change of the rules makes a new object
record Route(
    Endpoint to,
    List<InetAddress> addresses,
    boolean plainHttp,
    Optional<Upstream.Proxy> proxy,
    NetworkRules rules,
    Runnable logOne,
    long decidedNanos) {
  /** Connections come in bursts, so a route is reused for a second, unless the rules change. */
  boolean isReusable(Endpoint other, boolean plain, NetworkRules now) {
    return rules == now
        && plainHttp == plain
        && to.port() == other.port()
        && to.host().equals(other.host())
        && System.nanoTime() - decidedNanos < 1_000_000_000;
  }

  /** What a denial could match: the host, and each of its addresses. */
  Stream<Endpoint> endpoints() {
    return Stream.concat(
        Stream.of(to),
        addresses.stream().map(address -> new Endpoint(HostName.of(address), to.port())));
  }

  /** The rule that has denied this route since it was allowed, if there is one. */
  Optional<RuleSource> revocation(NetworkRules now) {
    if (rules == now) {
      return Optional.empty();
    }
    Optional<RuleSource> denial =
        endpoints().map(now::denial).flatMap(Optional::stream).findFirst();
    // The answer "once" is in no live rule, so only new configured rules must allow a route again.
    return denial.isPresent() || rules.configured() == now.configured()
        ? denial
        : Optional.of(now.mayConnect(to)).filter(again -> !again.allowed()).map(RuleDecision::rule);
  }
}
