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
import dev.berm.network.ApprovalQueue;
import dev.berm.network.NetworkAudit;
import dev.berm.network.ProxyServer;
import dev.berm.network.UpstreamProxy;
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
public final class Dialer {
  private static final int NEXT_ADDRESS_MILLIS = 3_000;
  private static final int LAST_ADDRESS_MILLIS = 30_000;

  private volatile @Nullable Route recent;
  private final LiveRules live;
  private final ApprovalQueue queue;
  private final NetworkAudit audit;
  private final Supplier<Optional<UpstreamProxy>> upstream;

  Dialer(
      LiveRules live,
      ApprovalQueue queue,
      NetworkAudit audit,
      Supplier<Optional<UpstreamProxy>> upstream) {
    this.live = live;
    this.queue = queue;
    this.audit = audit;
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
  void dial(Connection connection, Endpoint to, boolean plainHttp) throws IOException {
    Route route = recent;
    if (route == null || !route.serves(to, plainHttp, live.current())) {
      route = judge(to, plainHttp);
    }
    // A denial changes the rules and then looks at the links. Here the order is the reverse, so one
    // of the two always sees the other, with no lock.
    connection.follow(route);
    requireUnrevoked(route);
    route.record().run();
    try {
      connection.attach(
          route.proxy().isPresent()
              ? route
                  .proxy()
                  .get()
                  .connect(to, route.addresses(), plainHttp, reason -> audit.failure(to, reason))
              : connect(route.addresses(), to.port()));
    } catch (IOException e) {
      audit.failure(to, BermException.reason(e));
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

  private Route judge(Endpoint to, boolean plainHttp) throws IOException {
    Optional<RuleDecision> answer = live.current().mayAsk(to) ? queue.await(to) : Optional.empty();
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
    Optional<ProxyServer> proxy = proxiesFor(to).flatMap(proxies -> proxies.server(plainHttp));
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
    return new Route(
        to,
        usable,
        plainHttp,
        proxy,
        rules,
        audit.allowedConnection(to, usable, decision),
        System.nanoTime());
  }

  private DeniedException refuse(Endpoint to, RuleDecision decision) {
    audit.refusedConnection(to, decision);
    return new DeniedException(decision);
  }

  /** Behind a proxy, the host often cannot resolve outside names at all. */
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
