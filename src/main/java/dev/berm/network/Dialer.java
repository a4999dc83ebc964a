package dev.berm.network;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.NetworkMode;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Connects to the outside: it resolves a name once, judges the addresses, and dials those. */
final class Dialer {
  private static final int NEXT_ADDRESS_MILLIS = 3_000;
  private static final int LAST_ADDRESS_MILLIS = 30_000;

  /** Connections come in bursts to one host, so a verdict and its addresses serve for a second. */
  private record Route(
      Endpoint to,
      List<InetAddress> addresses,
      Optional<UpstreamProxy> proxy,
      Runnable record,
      long judged) {
    boolean leadsTo(Endpoint other) {
      return to.port() == other.port()
          && to.host().equals(other.host())
          && System.nanoTime() - judged < 1_000_000_000;
    }
  }

  private volatile @Nullable Route recent;
  private final NetworkRules rules;
  private final Traffic traffic;
  private final Optional<UpstreamProxy> upstream;

  Dialer(NetworkRules rules, Traffic traffic, Optional<UpstreamProxy> upstream) {
    this.rules = rules;
    this.traffic = traffic;
    this.upstream = upstream;
  }

  Fd dial(Endpoint to) throws IOException {
    Route route = recent;
    if (route == null || !route.leadsTo(to)) {
      route = judge(to);
      recent = route;
    }
    route.record.run();
    try {
      return route.proxy.isPresent()
          ? route.proxy.get().connect(to)
          : connect(route.addresses, to.port());
    } catch (IOException e) {
      traffic.failure(to, BermException.reason(e));
      throw e;
    }
  }

  private Route judge(Endpoint to) throws IOException {
    Decision decision = rules.mayConnect(to);
    if (!decision.allowed()) {
      throw refuse(to, decision);
    }
    Optional<UpstreamProxy> proxy = upstream.filter(present -> present.carries(to));
    List<InetAddress> usable = new ArrayList<>();
    Optional<Decision> refusal = Optional.empty();
    for (InetAddress address : resolve(to)) {
      Decision verdict =
          rules.mayDial(
              to, address, rules.mode() == NetworkMode.PUBLIC && isOnNetworkCard(address));
      if (verdict.allowed()) {
        usable.add(address);
      } else if (refusal.isEmpty()) {
        refusal = Optional.of(verdict);
      }
    }
    // A proxy chooses among the addresses itself, so none of them may be a forbidden one.
    if (refusal.isPresent() && (usable.isEmpty() || proxy.isPresent())) {
      throw refuse(to, refusal.get());
    }
    return new Route(
        to, usable, proxy, traffic.allowedConnection(to, usable, decision), System.nanoTime());
  }

  private Refused refuse(Endpoint to, Decision decision) {
    traffic.refusedConnection(to, decision);
    return new Refused(decision);
  }

  /** Behind a proxy, the host often cannot resolve outside names at all. */
  private static List<InetAddress> resolve(Endpoint to) {
    if (to.host().isLocal()) {
      return List.of(Family.V4.loopback(), Family.V6.loopback());
    }
    if (to.host().address().isPresent()) {
      return List.of(to.host().address().get());
    }
    try {
      return List.of(InetAddress.getAllByName(to.host().toString()));
    } catch (UnknownHostException e) {
      return List.of();
    }
  }

  /** A connection from this machine to its own public address would get past its firewall. */
  private static boolean isOnNetworkCard(InetAddress address) throws IOException {
    NetworkInterface card = NetworkInterface.getByInetAddress(address);
    return card != null && !card.isLoopback();
  }

  /** Tries each address in turn, and reports the first failure if all fail. */
  static Fd connect(List<InetAddress> addresses, int port) throws IOException {
    IOException first = new UnknownHostException("the host cannot resolve this name");
    for (int i = 0; i < addresses.size(); i++) {
      InetAddress address = addresses.get(i);
      int patience = i + 1 < addresses.size() ? NEXT_ADDRESS_MILLIS : LAST_ADDRESS_MILLIS;
      try {
        return Sockets.connect(
            Sockets.tcp(address), new InetSocketAddress(address, port), patience);
      } catch (Errno e) {
        first = i == 0 ? e : first;
      }
    }
    throw first;
  }
}
