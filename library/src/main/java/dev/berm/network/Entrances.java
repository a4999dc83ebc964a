package dev.berm.network;

import dev.berm.BermException;
import dev.berm.policy.NetworkRules;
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
    PROXY,
    HOST_PORT,
    PUBLISHED,
    SSH_AGENT,
    CLOSED_PORTS
  }

  record Entrance(Purpose purpose, Fd socket, Family family, int port) {}

  private final SocketSource sockets;
  private final List<Entrance> all = new ArrayList<>();
  private Optional<String> fallback = Optional.empty();

  private final Optional<SshAgent> sshAgent;

  private Entrances(SocketSource sockets, Optional<SshAgent> sshAgent) {
    this.sshAgent = sshAgent;
    this.sockets = sockets;
  }

  public static Entrances open(
      SocketSource sockets, NetworkRules rules, Optional<SshAgent> sshAgent) {
    Entrances entrances = new Entrances(sockets, sshAgent);
    try {
      entrances.openAll(rules);
      return entrances;
    } catch (BermException e) {
      entrances.close();
      throw e;
    } catch (IOException e) {
      entrances.close();
      throw new BermException(
          "set up the sandbox's network",
          e,
          "check that no host port is " + Gateway.PORT + ", then run: berm doctor");
    }
  }

  private void openAll(NetworkRules rules) throws IOException {
    try {
      Redirect.install(sockets, Family.V4, Gateway.PORT);
    } catch (IOException e) {
      fallback = Optional.of(BermException.reason(e));
    }
    listen(fallback.isPresent() ? Purpose.PROXY : Purpose.REDIRECTED, Family.V4, Gateway.PORT);
    Fd dns = sockets.open(Sockets.INET, Sockets.DATAGRAM, 0);
    Sockets.bind(dns, new InetSocketAddress(Family.V4.loopback(), DnsServer.PORT));
    all.add(new Entrance(Purpose.DNS, dns, Family.V4, DnsServer.PORT));
    all.add(new Entrance(Purpose.CLOSED_PORTS, ClosedPorts.open(sockets), Family.V4, 0));
    for (int port : rules.hostPorts()) {
      listen(Purpose.HOST_PORT, Family.V4, port);
    }
    openSix(rules);
    sshAgent.ifPresent(
        agent -> all.add(new Entrance(Purpose.SSH_AGENT, agent.listener(), Family.V4, 0)));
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

  /** Where the kernel has no IPv6 or cannot redirect it, such a connection fails at once. */
  private boolean openSix(NetworkRules rules) {
    try {
      for (int port : rules.hostPorts()) {
        listen(Purpose.HOST_PORT, Family.V6, port);
      }
      if (fallback.isEmpty()) {
        listen(Purpose.REDIRECTED, Family.V6, Gateway.PORT);
        Redirect.install(sockets, Family.V6, Gateway.PORT);
      }
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void listen(Purpose purpose, Family family, int port) throws IOException {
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

  SocketSource sockets() {
    return sockets;
  }

  Optional<SshAgent> sshAgent() {
    return sshAgent;
  }

  public boolean isTransparent() {
    return fallback.isEmpty();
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
    if (fallback.isPresent()) {
      Stream.of("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
          .forEach(name -> variables.put(name, "http://127.0.0.1:" + Gateway.PORT));
      Stream.of("no_proxy", "NO_PROXY")
          .forEach(name -> variables.put(name, "localhost,127.0.0.1,::1"));
      variables.put("NODE_USE_ENV_PROXY", "1");
    }
    return variables;
  }
}
