package dev.berm.core.gateway;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.KeyAgent;
import dev.berm.network.LoopbackListener;
import dev.berm.network.ProxyPassword;
import dev.berm.network.PublishedPorts;
import dev.berm.network.RefusedPortMonitor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The sockets on which the gateway listens. They are set up before anything runs inside. */
public final class Listeners {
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

  record Entrance(Purpose purpose, Fd socket, AddressFamily family, int port) {}

  /** Connects to a port of the sandbox's own localhost. */
  public interface Inbound {
    Fd connect(int port) throws IOException;
  }

  private final Optional<Inbound> inbound;
  private Optional<LoopbackListener> reception = Optional.empty();
  private final List<Entrance> all = new ArrayList<>();
  private Optional<String> fallback = Optional.empty();
  private Optional<ProxyPassword> password = Optional.empty();
  private int proxyPort = Gateway.PORT;

  private final List<KeyAgent> agents;

  private Listeners(Optional<Inbound> inbound, List<KeyAgent> agents) {
    this.agents = agents;
    this.inbound = inbound;
  }

  /** In a network namespace that Berm has made. */
  public static Listeners open(
      SocketSource sockets,
      NftRedirect.Result redirect,
      NetworkRules rules,
      List<KeyAgent> agents) {
    Listeners listeners =
        new Listeners(Optional.of(port -> PublishedPorts.connect(port, sockets)), agents);
    listeners.fallback = redirect.failure();
    return listeners.open(Optional.of(sockets), rules);
  }

  /**
   * With a {@link LoopbackListener}.
   *
   * @param inbound empty where the sandbox's localhost is the host's, and nothing needs publishing
   */
  public static Listeners openOnHost(
      Optional<Inbound> inbound, NetworkRules rules, List<KeyAgent> agents) {
    return new Listeners(inbound, agents).open(Optional.empty(), rules);
  }

  /**
   * For a sandbox that shares the host's localhost, and may connect to {@link #proxyPort}. It
   * reaches host ports and listens on published ones by itself.
   */
  public static Listeners openAsProxy(NetworkRules rules, List<KeyAgent> agents) {
    // The sandbox may connect to these, and must not find a host program there.
    rules.published().forEach((port, rule) -> PublishedPorts.requireFree(port, rule));
    Listeners listeners = new Listeners(Optional.empty(), agents);
    try {
      listeners.openProxy();
      listeners.openOutside(rules);
      return listeners;
    } catch (BermException e) {
      listeners.close();
      throw e;
    } catch (IOException e) {
      listeners.close();
      throw new BermException(
          "set up the sandbox's network", e, "close some programs, and try again");
    }
  }

  /** On IPv6 too: a rule for a port of localhost would also lead to whoever listened there. */
  private void openProxy() throws IOException {
    password = Optional.of(new ProxyPassword());
    Fd socket = Sockets.tcp(AddressFamily.V4.loopback());
    all.add(new Entrance(Purpose.PROXY, socket, AddressFamily.V4, 0));
    Sockets.listen(socket, new InetSocketAddress(AddressFamily.V4.loopback(), 0));
    proxyPort = Sockets.localAddress(socket).getPort();
    PublishedPorts.listen(AddressFamily.V6, proxyPort, RuleSource.builtIn("the gateway"))
        .ifPresent(six -> all.add(new Entrance(Purpose.PROXY, six, AddressFamily.V6, 0)));
  }

  private Listeners open(Optional<SocketSource> sockets, NetworkRules rules) {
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
    Fd socket = Sockets.tcp(AddressFamily.V4.loopback());
    all.add(new Entrance(Purpose.INTRODUCED, socket, AddressFamily.V4, 0));
    Sockets.listen(socket, new InetSocketAddress(AddressFamily.V4.loopback(), 0));
    proxyPort = LoopbackListener.PROXY_PORT;
    reception = Optional.of(new LoopbackListener(Sockets.localAddress(socket), rules));
  }

  private void openInside(SocketSource sockets, NetworkRules rules) throws IOException {
    listen(
        sockets,
        fallback.isPresent() ? Purpose.PROXY : Purpose.REDIRECTED,
        AddressFamily.V4,
        Gateway.PORT);
    Fd dns = sockets.open(Sockets.INET, Sockets.DATAGRAM, 0);
    Sockets.bind(dns, new InetSocketAddress(AddressFamily.V4.loopback(), DnsServer.PORT));
    all.add(new Entrance(Purpose.DNS, dns, AddressFamily.V4, DnsServer.PORT));
    all.add(
        new Entrance(Purpose.CLOSED_PORTS, RefusedPortMonitor.open(sockets), AddressFamily.V4, 0));
    for (int port : rules.hostPorts()) {
      listen(sockets, Purpose.HOST_PORT, AddressFamily.V4, port);
    }
    openSix(sockets, rules);
  }

  private void openOutside(NetworkRules rules) {
    agents.forEach(
        agent -> all.add(new Entrance(Purpose.KEY_AGENT, agent.listener(), AddressFamily.V4, 0)));
    if (inbound.isEmpty()) {
      return;
    }
    rules
        .published()
        .forEach((port, rule) -> {
          for (AddressFamily family : AddressFamily.values()) {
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
        listen(sockets, Purpose.HOST_PORT, AddressFamily.V6, port);
      }
      if (fallback.isEmpty()) {
        listen(sockets, Purpose.REDIRECTED, AddressFamily.V6, Gateway.PORT);
      }
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void listen(SocketSource sockets, Purpose purpose, AddressFamily family, int port)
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
  public Optional<LoopbackListener> reception() {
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
