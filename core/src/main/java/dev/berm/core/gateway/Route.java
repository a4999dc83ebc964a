package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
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

  /** The denial that has been added since this route was allowed, if there is one. */
  Optional<RuleSource> revocation(NetworkRules now) {
    return rules == now
        ? Optional.empty()
        : endpoints().map(now::denial).flatMap(Optional::stream).findFirst();
  }
}
