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
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** All sockets on which one sandbox's gateway listens, arranged as its backend needs. */
public final class Listeners {
  private interface Binder {
    void bind() throws IOException;
  }

  private static final String PORT_REMEDY =
      "check that no host port is " + NamespaceListeners.PORT + ", then run: berm doctor";

  /** With the listeners that the gateway polls for each, which only a namespace has. */
  final Map<Integer, List<Listener>> hostPorts = new ConcurrentSkipListMap<>();

  /** By the port inside. */
  final Map<Integer, PublishedPort> published = new ConcurrentSkipListMap<>();

  private final Optional<SandboxLocalhost> localhost;
  private final List<KeyAgent> agents;
  private final List<Listener> all = new ArrayList<>();
  private Optional<LoopbackListener> loopback = Optional.empty();
  private Optional<String> redirectFailure = Optional.empty();
  private Optional<String> proxyLogin = Optional.empty();
  private int proxyPort = NamespaceListeners.PORT;

  /** Berm's own handlers at the proxy's port, by the first line of a request. */
  private final Map<String, Listener.Handler> services = new ConcurrentHashMap<>();

  private volatile Supplier<NetworkRules> currentRules;

  private Listeners(
      Optional<SandboxLocalhost> localhost, NetworkRules rules, List<KeyAgent> agents) {
    this.currentRules = () -> rules;
    this.localhost = localhost;
    this.agents = agents;
  }

  /** In a network namespace that Berm has made. */
  public static Listeners open(
      SocketSource sockets,
      NftRedirect.Result redirect,
      NetworkRules rules,
      List<KeyAgent> agents) {
    Listeners listeners =
        new Listeners(Optional.of(new NamespaceLocalhost(sockets)), rules, agents);
    listeners.redirectFailure = redirect.failure();
    return listeners.bind(rules, PORT_REMEDY, () -> listeners.bindInside(sockets));
  }

  /**
   * With a {@link LoopbackListener}.
   *
   * @param localhost empty where the sandbox shares yours. A guest's does not run yet, so its
   *     backend forwards the host ports
   */
  public static Listeners openOnHost(
      Optional<SandboxLocalhost> localhost, NetworkRules rules, List<KeyAgent> agents) {
    Listeners listeners = new Listeners(localhost, rules, agents);
    return listeners.bind(rules, PORT_REMEDY, listeners::bindLoopback);
  }

  /**
   * For a sandbox that shares this machine's localhost, and may connect to {@link #proxyPort}. It
   * reaches host ports and listens on published ones by itself.
   */
  public static Listeners openAsProxy(NetworkRules rules, List<KeyAgent> agents) {
    Listeners listeners = new Listeners(Optional.empty(), rules, agents);
    return listeners.bind(rules, "close some programs, and try again", listeners::bindProxy);
  }

  private Listeners bind(NetworkRules rules, String remedy, Binder binder) {
    try {
      binder.bind();
      for (int port : rules.hostPorts()) {
        hostPorts.put(port, loopback.isEmpty() ? forward(port) : List.of());
      }
      Map<Integer, RuleSource> wanted = rules.configured().published();
      for (Map.Entry<Integer, RuleSource> port : wanted.entrySet()) {
        published.put(port.getKey(), publish(port.getKey(), port.getValue(), wanted.keySet()));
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

  private void bindInside(SocketSource sockets) throws IOException {
    ProxyHandler proxy = newProxy();
    NamespaceListeners.open(sockets, proxy, redirectFailure.isEmpty(), all);
    all.add(RefusedPortMonitor.open(sockets, () -> currentRules.get(), published.keySet()));
  }

  private void bindLoopback() throws IOException {
    Fd socket = Sockets.tcp(AddressFamily.V4.loopback());
    LoopbackListener listener =
        new LoopbackListener(listenOnAnyPort(socket), () -> currentRules.get(), newProxy());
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
    LoopbackPort.listenOnIpv6(LoopbackPort.OUTSIDE, proxyPort)
        .ifPresent(six -> all.add(new Listener.Stream(six, Endpoint.NO_PORT, proxy)));
  }

  private ProxyHandler newProxy() {
    return new ProxyHandler(proxyLogin, services);
  }

  /** Adds a backend's own, before the gateway starts. */
  public void add(Listener listener) {
    all.add(listener);
  }

  /** From now on, the handler gets the connections of {@code berm request}, after their head. */
  public void serveRequests(Listener.Handler handler) {
    services.put("REQUEST berm HTTP/1.1", handler);
  }

  /** The same for git's remote helper. */
  void serveGit(Listener.Handler handler) {
    services.put("GIT berm HTTP/1.1", handler);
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
    withPorts().forEach(listener -> listener.socket().close());
    agents.forEach(agent -> agent.socket().close());
  }

  List<Listener> own() {
    return List.copyOf(all);
  }

  private List<Listener> withPorts() {
    List<Listener> found = new ArrayList<>(all);
    for (List<Listener> ofPort : hostPorts.values()) {
      found.addAll(ofPort);
    }
    for (PublishedPort port : published.values()) {
      found.addAll(port.listeners());
    }
    return found;
  }

  List<Listener> all(NetworkAudit audit) {
    List<Listener> withAgents = withPorts();
    agents.forEach(agent -> withAgents.add(agent.listener(audit)));
    return withAgents;
  }

  void follow(Supplier<NetworkRules> current) {
    currentRules = current;
  }

  SandboxLocalhost localhost() {
    return localhost.orElseThrow();
  }

  /** Where the sandbox shares this machine's localhost, the rules alone open a host port. */
  List<Listener> forward(int port) throws IOException {
    return localhost.isPresent() ? localhost.get().forward(port) : List.of();
  }

  void stopForwarding(int port) {
    localhost.ifPresent(own -> own.stopForwarding(port));
  }

  /** A port that is taken is replaced by none that this run uses, or that is also wanted. */
  PublishedPort publish(int port, RuleSource rule, Collection<Integer> wanted) {
    Set<Integer> reserved = new HashSet<>(wanted);
    reserved.addAll(hostPorts.keySet());
    published.values().forEach(open -> reserved.add(open.outside()));
    return PublishedPort.open(port, rule, localhost, reserved);
  }

  public Collection<PublishedPort> published() {
    return List.copyOf(published.values());
  }

  /** If not, the sandbox shares this machine's localhost. */
  public boolean hasOwnLocalhost() {
    return localhost.isPresent();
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
