package dev.berm.network;

import dev.berm.BermException;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The sockets on which the gateway listens. They are set up before anything runs inside. */
public final class Entrances {
  /** What arrives at a socket. */
  enum Purpose {
    DNS,
    REDIRECTED,
    INTRODUCED,
    PROXY,
    HOST_PORT,
    PUBLISHED,
    KEY_AGENT,
    CLOSED_PORTS
  }

  record Entrance(Purpose purpose, Fd socket, Family family, int port) {}

  /** Connects to a port of the sandbox's own localhost. */
  public interface Inbound {
    Fd connect(int port) throws IOException;
  }

  private final Optional<Inbound> inbound;
  private Optional<Reception> reception = Optional.empty();
  private final List<Entrance> all = new ArrayList<>();
  private Optional<String> fallback = Optional.empty();
  private Optional<ProxyPassword> password = Optional.empty();
  private int proxyPort = Gateway.PORT;

  private final List<KeyAgent> agents;

  private Entrances(Optional<Inbound> inbound, List<KeyAgent> agents) {
    this.agents = agents;
    this.inbound = inbound;
  }

  /** In a network namespace that Berm has made. */
  public static Entrances open(
      SocketSource sockets, Redirect.Result redirect, NetworkRules rules, List<KeyAgent> agents) {
    Entrances entrances =
        new Entrances(Optional.of(port -> PublishedPorts.connect(port, sockets)), agents);
    entrances.fallback = redirect.failure();
    return entrances.open(Optional.of(sockets), rules);
  }

  /**
   * With a {@link Reception}.
   *
   * @param inbound empty where the sandbox's localhost is the host's, and nothing needs publishing
   */
  public static Entrances openOnHost(
      Optional<Inbound> inbound, NetworkRules rules, List<KeyAgent> agents) {
    return new Entrances(inbound, agents).open(Optional.empty(), rules);
  }

  /**
   * For a sandbox that shares the host's localhost, and may connect to {@link #proxyPort}. It
   * reaches host ports and listens on published ones by itself.
   */
  public static Entrances openAsProxy(NetworkRules rules, List<KeyAgent> agents) {
    // The sandbox may connect to these, and must not find a host program there.
    rules.published().forEach((port, rule) -> PublishedPorts.requireFree(port, rule));
    Entrances entrances = new Entrances(Optional.empty(), agents);
    try {
      entrances.openProxy();
      entrances.openOutside(rules);
      return entrances;
    } catch (BermException e) {
      entrances.close();
      throw e;
    } catch (IOException e) {
      entrances.close();
      throw new BermException(
          "set up the sandbox's network", e, "close some programs, and try again");
    }
  }

  /** On IPv6 too: a rule for a port of localhost would also lead to whoever listened there. */
  private void openProxy() throws IOException {
    password = Optional.of(new ProxyPassword());
    Fd socket = Sockets.tcp(Family.V4.loopback());
    all.add(new Entrance(Purpose.PROXY, socket, Family.V4, 0));
    Sockets.listen(socket, new InetSocketAddress(Family.V4.loopback(), 0));
    proxyPort = Sockets.localAddress(socket).getPort();
    PublishedPorts.listen(Family.V6, proxyPort, Rule.builtIn("the gateway"))
        .ifPresent(six -> all.add(new Entrance(Purpose.PROXY, six, Family.V6, 0)));
  }

  private Entrances open(Optional<SocketSource> sockets, NetworkRules rules) {
    try {
      if (sockets.isPresent()) {
        openInside(sockets.get(), rules);
      } else {
        openReception(rules);
      }
      openOutside(rules);
      return this;
    } catch (BermException e) {
      close();
      throw e;
    } catch (IOException e) {
      close();
      throw new BermException(
          "set up the sandbox's network",
          e,
          "check that no host port is " + Gateway.PORT + ", then run: berm doctor");
    }
  }

  private void openReception(NetworkRules rules) throws IOException {
    Fd socket = Sockets.tcp(Family.V4.loopback());
    all.add(new Entrance(Purpose.INTRODUCED, socket, Family.V4, 0));
    Sockets.listen(socket, new InetSocketAddress(Family.V4.loopback(), 0));
    proxyPort = Reception.PROXY_PORT;
    reception = Optional.of(new Reception(Sockets.localAddress(socket), rules));
  }

  private void openInside(SocketSource sockets, NetworkRules rules) throws IOException {
    listen(
        sockets,
        fallback.isPresent() ? Purpose.PROXY : Purpose.REDIRECTED,
        Family.V4,
        Gateway.PORT);
    Fd dns = sockets.open(Sockets.INET, Sockets.DATAGRAM, 0);
    Sockets.bind(dns, new InetSocketAddress(Family.V4.loopback(), DnsServer.PORT));
    all.add(new Entrance(Purpose.DNS, dns, Family.V4, DnsServer.PORT));
    all.add(new Entrance(Purpose.CLOSED_PORTS, ClosedPorts.open(sockets), Family.V4, 0));
    for (int port : rules.hostPorts()) {
      listen(sockets, Purpose.HOST_PORT, Family.V4, port);
    }
    openSix(sockets, rules);
  }

  private void openOutside(NetworkRules rules) {
    agents.forEach(
        agent -> all.add(new Entrance(Purpose.KEY_AGENT, agent.listener(), Family.V4, 0)));
    if (inbound.isEmpty()) {
      return;
    }
    rules
        .published()
        .forEach((port, rule) -> {
          for (Family family : Family.values()) {
            PublishedPorts.listen(family, port, rule)
                .ifPresent(
                    socket -> all.add(new Entrance(Purpose.PUBLISHED, socket, family, port)));
          }
        });
  }

  /** Where the kernel has no IPv6, such a connection fails at once. */
  private boolean openSix(SocketSource sockets, NetworkRules rules) {
    try {
      for (int port : rules.hostPorts()) {
        listen(sockets, Purpose.HOST_PORT, Family.V6, port);
      }
      if (fallback.isEmpty()) {
        listen(sockets, Purpose.REDIRECTED, Family.V6, Gateway.PORT);
      }
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void listen(SocketSource sockets, Purpose purpose, Family family, int port)
      throws IOException {
    Fd socket = sockets.open(family.number, Sockets.STREAM, 0);
    Sockets.listen(socket, new InetSocketAddress(family.loopback(), port));
    all.add(new Entrance(purpose, socket, family, port));
  }

  public void close() {
    all.forEach(entrance -> entrance.socket().close());
  }

  List<Entrance> all() {
    return List.copyOf(all);
  }

  Inbound inbound() {
    return inbound.orElseThrow();
  }

  /** If not, the sandbox shares the host's localhost. */
  public boolean hasOwnLocalhost() {
    return inbound.isPresent();
  }

  /** Present if they were opened on the host. */
  public Optional<Reception> reception() {
    return reception;
  }

  KeyAgent agentAt(Entrance entrance) {
    return agents.stream()
        .filter(agent -> agent.listener().equals(entrance.socket()))
        .findFirst()
        .orElseThrow();
  }

  Optional<ProxyPassword> password() {
    return password;
  }

  /** Where the gateway is an HTTP proxy, unless it is transparent. */
  public int proxyPort() {
    return proxyPort;
  }

  public boolean isTransparent() {
    return fallback.isEmpty() && reception.isEmpty() && password.isEmpty();
  }

  /** What the user should know if the gateway is not transparent. */
  public Optional<String> warning() {
    return fallback.map(cause ->
        "this kernel cannot redirect connections (nftables: "
            + cause
            + "), so only programs that honour the proxy variables can reach allowed hosts");
  }

  /** The variables that lead programs to the gateway when nothing else does. */
  public Map<String, String> variables() {
    Map<String, String> variables = new HashMap<>();
    if (!isTransparent()) {
      String login = password.map(secret -> secret.login() + "@").orElse("");
      Stream.of("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
          .forEach(name -> variables.put(name, "http://" + login + "127.0.0.1:" + proxyPort));
      Stream.of("no_proxy", "NO_PROXY")
          .forEach(name -> variables.put(name, "localhost,127.0.0.1,::1"));
      variables.put("NODE_USE_ENV_PROXY", "1");
    }
    return variables;
  }
}
