package dev.berm.core.gateway;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Connects to the outside: it resolves a name once, checks the addresses, and dials only those. */
public final class Dialer {
  private static final int NEXT_ADDRESS_MILLIS = 3_000;
  private static final int LAST_ADDRESS_MILLIS = 30_000;

  private volatile @Nullable Route recent;
  private final LiveRules live;
  private final Approver approver;
  private final GatewayLog log;
  private final Upstream upstream;

  Dialer(LiveRules live, Approver approver, GatewayLog log, Upstream upstream) {
    this.live = live;
    this.approver = approver;
    this.log = log;
    this.upstream = upstream;
  }

  /** Whether the route to a host may depend on the protocol. */
  boolean mayUseProxy(Endpoint to) {
    NetworkRules rules = live.current();
    Route route = recent;
    boolean allowedJustNow = route != null && route.isReusable(to, route.plainHttp(), rules);
    return (allowedJustNow || rules.mayAsk(to) || rules.mayConnect(to).allowed())
        && proxyFor(to, false).or(() -> proxyFor(to, true)).isPresent();
  }

  private Optional<Upstream.Proxy> proxyFor(Endpoint to, boolean plainHttp) {
    return to.host().isLocal() ? Optional.empty() : upstream.proxyFor(to, plainHttp);
  }

  void dial(Connection connection, Endpoint to, boolean plainHttp) throws IOException {
    Route route = recent;
    if (route == null || !route.isReusable(to, plainHttp, live.current())) {
      route = decide(to, plainHttp);
    }
    // A denial changes the rules and then reads the connections' routes. Here the order is the
    // reverse, so one of the two always sees the other, with no lock.
    connection.setRoute(route);
    requireUnrevoked(route);
    route.logOne().run();
    try {
      connection.setServer(
          route.proxy().isPresent()
              ? route.proxy().get().connect(route.addresses())
              : connect(route.addresses(), to.port()));
    } catch (IOException e) {
      log.failure(to, BermException.reason(e));
      throw e;
    }
    requireUnrevoked(route);
  }

  private void requireUnrevoked(Route route) throws DeniedException {
    Optional<RuleSource> denial = route.revocation(live.current());
    if (denial.isPresent()) {
      throw refuse(route.to(), RuleDecision.deny(denial.get()));
    }
  }

  private Route decide(Endpoint to, boolean plainHttp) throws IOException {
    Optional<RuleDecision> answer =
        live.current().mayAsk(to) ? approver.await(to) : Optional.empty();
    NetworkRules rules = live.current();
    if (answer.isEmpty()) {
      Route route = route(to, plainHttp, rules);
      recent = route;
      return route;
    }
    if (!answer.get().allowed()) {
      throw refuse(to, answer.get());
    }
    // The answer "once" is not added to the live rules, and a denial made since overrides it.
    RuntimeRule once = new RuntimeRule(new HostPattern(to, false), true, answer.get().rule());
    return route(to, plainHttp, rules.mayAsk(to) ? rules.with(once) : rules);
  }

  private Route route(Endpoint to, boolean plainHttp, NetworkRules rules) throws IOException {
    RuleDecision decision = rules.mayConnect(to);
    if (!decision.allowed()) {
      throw refuse(to, decision);
    }
    boolean unlisted =
        rules.mode() == NetworkMode.PUBLIC || decision.rule().layer() == SettingSource.ANSWER;
    Optional<Upstream.Proxy> proxy = proxyFor(to, plainHttp);
    List<InetAddress> usable = new ArrayList<>();
    Optional<RuleDecision> refusal = Optional.empty();
    for (InetAddress address : resolve(to)) {
      RuleDecision verdict = rules.mayDial(to, address, unlisted && isOnNetworkCard(address));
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
    Runnable logOne = log.allowedConnection(to, usable, decision);
    return new Route(to, usable, plainHttp, proxy, rules, logOne, System.nanoTime());
  }

  private DeniedException refuse(Endpoint to, RuleDecision decision) {
    log.connection("connect", to, decision);
    return new DeniedException(decision);
  }

  /** Behind a proxy, this machine often cannot resolve outside names, so that is no error here. */
  private static List<InetAddress> resolve(Endpoint to) {
    if (to.host().isLocal()) {
      return List.of(AddressFamily.V4.loopback(), AddressFamily.V6.loopback());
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
  public static Fd connect(List<InetAddress> addresses, int port) throws IOException {
    IOException first = new UnknownHostException("your machine cannot resolve this name");
    for (int i = 0; i < addresses.size(); i++) {
      InetAddress address = addresses.get(i);
      int millis = i + 1 < addresses.size() ? NEXT_ADDRESS_MILLIS : LAST_ADDRESS_MILLIS;
      try {
        return Sockets.connect(Sockets.tcp(address), new InetSocketAddress(address, port), millis);
      } catch (Errno e) {
        first = i == 0 ? e : first;
      }
    }
    throw first;
  }
}
