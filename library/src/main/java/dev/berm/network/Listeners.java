package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.AddressFamily;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.NamespaceListeners;
import dev.berm.core.gateway.NftRedirect;
import dev.berm.core.gateway.SocketSource;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.Tokens;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** All sockets on which one sandbox's gateway listens, arranged as its backend needs. */
public final class Listeners {
  /** Connects to a port of the sandbox's own localhost. */
  public interface Inbound {
    Fd connect(int port) throws IOException;
  }

  private interface Binder {
    void bind() throws IOException;
  }

  private static final String PORT_REMEDY =
      "check that no host port is " + NamespaceListeners.PORT + ", then run: berm doctor";

  private final Optional<Inbound> inbound;
  private final List<KeyAgent> agents;
  private final List<Listener> all = new ArrayList<>();
  private Optional<LoopbackListener> loopback = Optional.empty();
  private Optional<String> redirectFailure = Optional.empty();
  private Optional<String> proxyLogin = Optional.empty();
  private int proxyPort = NamespaceListeners.PORT;
  private volatile Optional<Listener.Handler> requests = Optional.empty();

  private Listeners(Optional<Inbound> inbound, List<KeyAgent> agents) {
    this.inbound = inbound;
    this.agents = agents;
  }

  /** In a network namespace that Berm has made. */
  public static Listeners open(
      SocketSource sockets,
      NftRedirect.Result redirect,
      NetworkRules rules,
      List<KeyAgent> agents) {
    Listeners listeners =
        new Listeners(Optional.of(port -> PublishedPorts.connect(port, sockets)), agents);
    listeners.redirectFailure = redirect.failure();
    return listeners.bind(rules, PORT_REMEDY, () -> listeners.bindInside(sockets, rules));
  }

  /**
   * With a {@link LoopbackListener}.
   *
   * @param inbound empty where the sandbox shares your localhost, and nothing needs publishing
   */
  public static Listeners openOnHost(
      Optional<Inbound> inbound, NetworkRules rules, List<KeyAgent> agents) {
    Listeners listeners = new Listeners(inbound, agents);
    return listeners.bind(rules, PORT_REMEDY, () -> listeners.bindLoopback(rules));
  }

  /**
   * For a sandbox that shares this machine's localhost, and may connect to {@link #proxyPort}. It
   * reaches host ports and listens on published ones by itself.
   */
  public static Listeners openAsProxy(NetworkRules rules, List<KeyAgent> agents) {
    // The sandbox may connect to these, and must not find a program of the user's there.
    rules.configured().published().forEach(PublishedPorts::requireFree);
    Listeners listeners = new Listeners(Optional.empty(), agents);
    return listeners.bind(rules, "close some programs, and try again", listeners::bindProxy);
  }

  private Listeners bind(NetworkRules rules, String remedy, Binder binder) {
    try {
      binder.bind();
      if (inbound.isPresent()) {
        PublishedPorts.publish(rules.configured().published(), inbound.get(), all);
      }
      return this;
    } catch (BermException e) {
      close();
      throw e;
    } catch (IOException e) {
      close();
      throw new BermException("set up the sandbox's network", e, remedy);
    }
  }

  private void bindInside(SocketSource sockets, NetworkRules rules) throws IOException {
    ProxyHandler proxy = newProxy();
    NamespaceListeners.open(sockets, rules.hostPorts(), proxy, redirectFailure.isEmpty(), all);
    all.add(RefusedPortMonitor.open(sockets, rules));
  }

  private void bindLoopback(NetworkRules rules) throws IOException {
    Fd socket = Sockets.tcp(AddressFamily.V4.loopback());
    LoopbackListener listener = new LoopbackListener(listenOnAnyPort(socket), rules, newProxy());
    all.add(new Listener.Stream(socket, listener::destination, listener::serve));
    loopback = Optional.of(listener);
    proxyPort = LoopbackListener.PROXY_PORT;
  }

  /** On IPv6 too: Seatbelt's rule for a port of localhost also leads to whoever listens there. */
  private void bindProxy() throws IOException {
    proxyLogin = Optional.of("berm:" + Tokens.make(32));
    ProxyHandler proxy = newProxy();
    Fd socket = Sockets.tcp(AddressFamily.V4.loopback());
    proxyPort = listenOnAnyPort(socket).getPort();
    all.add(new Listener.Stream(socket, Endpoint.NO_PORT, proxy));
    PublishedPorts.listen(AddressFamily.V6, proxyPort, RuleSource.builtIn("the gateway"))
        .ifPresent(six -> all.add(new Listener.Stream(six, Endpoint.NO_PORT, proxy)));
  }

  private ProxyHandler newProxy() {
    return new ProxyHandler(proxyLogin, () -> requests);
  }

  /** From now on, the handler gets the connections of {@code berm request}, after their head. */
  public void serveRequests(Listener.Handler handler) {
    requests = Optional.of(handler);
  }

  /** The proxy's port and credentials, as native/request/request.c reads them. */
  public String requestAddress() {
    return proxyPort + proxyLogin.map(login -> ":" + ProxyHandler.credentials(login)).orElse("");
  }

  private static InetSocketAddress listenOnAnyPort(Fd socket) throws IOException {
    try {
      Sockets.listen(socket, new InetSocketAddress(AddressFamily.V4.loopback(), 0));
      return Sockets.localAddress(socket);
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  public void close() {
    all.forEach(listener -> listener.socket().close());
    agents.forEach(agent -> agent.socket().close());
  }

  List<Listener> all(NetworkAudit audit) {
    List<Listener> withAgents = new ArrayList<>(all);
    agents.forEach(agent -> withAgents.add(agent.listener(audit)));
    return withAgents;
  }

  Inbound inbound() {
    return inbound.orElseThrow();
  }

  /** If not, the sandbox shares this machine's localhost. */
  public boolean hasOwnLocalhost() {
    return inbound.isPresent();
  }

  /** Present after {@link #openOnHost}. */
  public Optional<LoopbackListener> loopback() {
    return loopback;
  }

  /** Where the gateway is an HTTP proxy. */
  public int proxyPort() {
    return proxyPort;
  }

  public boolean isTransparent() {
    return redirectFailure.isEmpty() && loopback.isEmpty() && proxyLogin.isEmpty();
  }

  /** What the user should know if the gateway is not transparent. */
  public Optional<String> warning() {
    return redirectFailure.map(cause ->
        "this kernel cannot redirect connections (nftables: "
            + cause
            + "), so only programs that honour the proxy variables can reach allowed hosts");
  }

  /** The variables that lead programs to the gateway when nothing else does. */
  public Map<String, String> variables() {
    Map<String, String> variables = new HashMap<>();
    if (!isTransparent()) {
      String login = proxyLogin.map(pair -> pair + "@").orElse("");
      Stream.of("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
          .forEach(name -> variables.put(name, "http://" + login + "127.0.0.1:" + proxyPort));
      Stream.of("no_proxy", "NO_PROXY")
          .forEach(name -> variables.put(name, "localhost,127.0.0.1,::1"));
      variables.put("NODE_USE_ENV_PROXY", "1");
    }
    return variables;
  }
}
