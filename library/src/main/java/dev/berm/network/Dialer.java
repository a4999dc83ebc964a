package dev.berm.network;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostPattern;
import dev.berm.policy.Amendment;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.Layer;
import dev.berm.settings.NetworkMode;
import dev.berm.settings.Rule;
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
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Connects to the outside: it resolves a name once, judges the addresses, and dials those. */
final class Dialer {
  private static final int NEXT_ADDRESS_MILLIS = 3_000;
  private static final int LAST_ADDRESS_MILLIS = 30_000;

  private volatile @Nullable Route recent;
  private final LiveRules live;
  private final Questions questions;
  private final Traffic traffic;
  private final Supplier<Optional<UpstreamProxy>> upstream;

  Dialer(
      LiveRules live,
      Questions questions,
      Traffic traffic,
      Supplier<Optional<UpstreamProxy>> upstream) {
    this.live = live;
    this.questions = questions;
    this.traffic = traffic;
    this.upstream = upstream;
  }

  /** Whether the way to a host may depend on the protocol. */
  boolean mayUseProxy(Endpoint to) {
    NetworkRules rules = live.current();
    return (rules.mayAsk(to) || rules.mayConnect(to).allowed()) && proxiesFor(to).isPresent();
  }

  private Optional<UpstreamProxy> proxiesFor(Endpoint to) {
    return to.host().isLocal()
        ? Optional.empty()
        : upstream.get().filter(proxies -> !proxies.exempts(to));
  }

  /** Gives a link its server. */
  void dial(Link link, Endpoint to, boolean plainHttp) throws IOException {
    Route route = recent;
    if (route == null || !route.serves(to, plainHttp, live.current())) {
      route = judge(to, plainHttp);
    }
    // A denial changes the rules and then looks at the links. Here the order is the reverse, so one
    // of the two always sees the other, with no lock.
    link.follow(route);
    requireUnrevoked(route);
    route.record().run();
    try {
      link.attach(
          route.proxy().isPresent()
              ? route
                  .proxy()
                  .get()
                  .connect(to, route.addresses(), plainHttp, reason -> traffic.failure(to, reason))
              : connect(route.addresses(), to.port()));
    } catch (IOException e) {
      traffic.failure(to, BermException.reason(e));
      throw e;
    }
    requireUnrevoked(route);
  }

  private void requireUnrevoked(Route route) throws Refused {
    Optional<Rule> denial = route.revocation(live.current());
    if (denial.isPresent()) {
      throw refuse(route.to(), Decision.deny(denial.get()));
    }
  }

  private Route judge(Endpoint to, boolean plainHttp) throws IOException {
    Optional<Decision> answer = live.current().mayAsk(to) ? questions.await(to) : Optional.empty();
    NetworkRules rules = live.current();
    if (answer.isEmpty()) {
      Route route = route(to, plainHttp, rules);
      recent = route;
      return route;
    }
    if (!answer.get().allowed()) {
      throw refuse(to, answer.get());
    }
    // A yes for this connection alone is kept nowhere, and yields to a denial made since.
    Amendment once = new Amendment(new HostPattern(to, false), true, answer.get().rule());
    return route(to, plainHttp, rules.mayAsk(to) ? rules.with(once) : rules);
  }

  private Route route(Endpoint to, boolean plainHttp, NetworkRules rules) throws IOException {
    Decision decision = rules.mayConnect(to);
    if (!decision.allowed()) {
      throw refuse(to, decision);
    }
    boolean unlisted =
        rules.mode() == NetworkMode.PUBLIC || decision.rule().layer() == Layer.ANSWER;
    Optional<ProxyServer> proxy = proxiesFor(to).flatMap(proxies -> proxies.server(plainHttp));
    List<InetAddress> usable = new ArrayList<>();
    Optional<Decision> refusal = Optional.empty();
    for (InetAddress address : resolve(to)) {
      Decision verdict = rules.mayDial(to, address, unlisted && isOnNetworkCard(address));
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
        to,
        usable,
        plainHttp,
        proxy,
        rules,
        traffic.allowedConnection(to, usable, decision),
        System.nanoTime());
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
