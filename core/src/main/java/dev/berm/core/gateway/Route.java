package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.ProxyServer;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The way to an endpoint that has been allowed.
 *
 * @param plainHttp whether it is for that protocol, which may have a proxy of its own
 * @param rules those that were in force when it was judged
 * @param record logs one connection
 */
public record Route(
    Endpoint to,
    List<InetAddress> addresses,
    boolean plainHttp,
    Optional<ProxyServer> proxy,
    NetworkRules rules,
    Runnable record,
    long judged) {
  /** Connections come in bursts, so a verdict serves for a second, unless the rules change. */
  @SuppressWarnings("ReferenceEquality")
  boolean serves(Endpoint other, boolean plain, NetworkRules now) {
    return rules == now
        && plainHttp == plain
        && to.port() == other.port()
        && to.host().equals(other.host())
        && System.nanoTime() - judged < 1_000_000_000;
  }

  /** All that a denial could name this route by: its host, and each of its addresses. */
  public Stream<Endpoint> names() {
    return Stream.concat(
        Stream.of(to),
        addresses.stream().map(address -> new Endpoint(HostName.of(address), to.port())));
  }

  /** The denial of this route that has been made since it was judged, if there is one. */
  @SuppressWarnings("ReferenceEquality")
  Optional<RuleSource> revocation(NetworkRules now) {
    return rules == now
        ? Optional.empty()
        : names().map(now::denial).flatMap(Optional::stream).findFirst();
  }
}
