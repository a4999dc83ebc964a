package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.SavedApprovals;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.LiveRules;
import dev.berm.core.gateway.Upstream;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.git.GitService;
import dev.berm.network.inspect.LazyInspector;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** One sandbox's running gateway, joined to the log, approvals, upstream proxy and inspection. */
public final class SandboxNetwork implements AutoCloseable {
  private final Listeners listeners;
  private final EffectivePolicy policy;
  private final Supplier<Optional<UpstreamProxy>> upstream;
  private final LazyInspector inspector;
  final NetworkAudit audit;
  final LiveRules rules;
  final ApprovalQueue approvals;
  final Gateway gateway;
  private final NetworkGrants grants;
  private final Optional<GitService> git;

  public SandboxNetwork(
      Listeners listeners,
      EffectivePolicy policy,
      NetworkAudit audit,
      Supplier<Optional<UpstreamProxy>> upstream,
      LazyInspector inspector,
      GrantContext context)
      throws IOException {
    this.listeners = listeners;
    this.policy = policy;
    this.audit = audit;
    this.upstream = upstream;
    this.inspector = inspector;
    this.rules = new LiveRules(policy.network());
    this.approvals = new ApprovalQueue(rules, audit, ApprovalRequest.TIMEOUT_SECONDS);
    listeners.follow(rules::current);
    this.git =
        policy.push().isEmpty()
            ? Optional.empty()
            : Optional.of(new GitService(policy.push().get(), context, rules::current, audit));
    if (git.isPresent()) {
      listeners.serveGit(git.get());
    }
    for (PublishedPort port : listeners.published.values()) {
      port.log(audit, "open");
    }
    this.gateway =
        new Gateway(listeners.all(audit), rules, audit, approvals, this::proxyFor, inspector);
    this.grants =
        new NetworkGrants(
            new PortGrants(this, listeners, context.backend()), new SocketGrants(this, context));
  }

  /** Passes in the sockets that are granted at launch. After a failure, this is closed. */
  public void open(List<HostSocket> sockets) {
    for (HostSocket socket : sockets) {
      try (GrantEnforcer.Prepared change = grants.sockets().allow(socket)) {
        change.commit();
      } catch (BermException e) {
        close();
        throw e;
      }
    }
  }

  /** Call this with each new version of the file rules. */
  public void noteRules(FileRules files) {
    git.ifPresent(service -> service.noteRules(files));
  }

  /** For ports and Unix sockets. */
  public GrantEnforcer grants() {
    return grants;
  }

  void startServing(List<Listener> opened) {
    try {
      for (Listener listener : opened) {
        gateway.add(listener);
      }
    } catch (IOException e) {
      throw new BermException("change the gateway", e, "the run is ending, so start another");
    }
  }

  /** Closes listeners, resets their connections, and returns how many of those were open. */
  int stopServing(List<Listener> opened) {
    int closed = 0;
    for (Listener listener : opened) {
      try (Fd _ = listener.socket()) {
        closed += gateway.remove(listener);
      } catch (IOException _) {
        // The run is ending, and the gateway with it.
      }
    }
    return closed;
  }

  /** Closes the sockets on which the sandbox reaches the gateway and its name server. */
  public void stopListening() {
    stopServing(listeners.own());
  }

  static List<String> describeClosed(LiveGrant grant, int connections) {
    return connections == 0
        ? List.of()
        : List.of(grant + ": closed " + Quantity.count(connections, "connection"));
  }

  /** Only a grant of the port makes Berm listen on it inside. */
  void requireListenerFor(HostPattern pattern) {
    Endpoint to = pattern.base();
    if (to.host().isLocal() && !listeners.hostPorts.containsKey(to.port())) {
      throw new BermException(
          "cannot allow %s as a host; open a port of your machine with: berm allow --host-port %s"
              .formatted(pattern, to.port() == Endpoint.NO_PORT ? "PORT" : to.port()));
    }
  }

  private Optional<Upstream.Proxy> proxyFor(Endpoint to, boolean plainHttp) {
    return upstream
        .get()
        .flatMap(proxies -> proxies.serverFor(to, plainHttp))
        .map(server ->
            addresses ->
                server.connect(to, addresses, plainHttp, reason -> audit.failure(to, reason)));
  }

  /** With all that the user has allowed and denied since the start. */
  public NetworkRules currentRules() {
    return rules.current();
  }

  /**
   * Replaces the configured rules by ones that allow no more, which the caller has checked. When
   * this returns, nothing more passes between the sandbox and a host that they do not allow.
   *
   * @param reason describes them in the log
   */
  public void narrow(NetworkRules narrower, String reason) {
    audit.userEvent("change", Json.object("action", "narrow", "reason", reason));
    rules.reconfigure(narrower.configured());
    gateway.resetRevoked(rules.current());
    approvals.settle();
  }

  public LiveRuleEditor ruleEditor(SavedApprovals saved) {
    return new LiveRuleEditor(this, saved);
  }

  /** A run that started with no network has not read its proxy, and has no authority for TLS. */
  void requireSetUpFor(HostPattern grant) {
    if (policy.network().mode() == NetworkMode.NONE
        && policy.inspectedHosts().stream().anyMatch(hosts -> overlap(hosts, grant))) {
      throw new BermException(
          "cannot allow "
              + grant
              + ": it has request rules or secrets, which a run that started with no network cannot apply; start another with --allow-host");
    }
    Optional<UpstreamProxy> _ = upstream.get(); // throws for a malformed variable
  }

  private static boolean overlap(HostPattern one, HostPattern other) {
    return one.covers(other.base().host())
        || other.covers(one.base().host())
        || (one.wildcard() && other.wildcard() && one.base().host().equals(other.base().host()));
  }

  /** Connects to a port of the sandbox's localhost for a client that a rule admits, and logs it. */
  public Fd connectInside(int port, RuleSource rule) throws IOException {
    audit.connection("accept", new Endpoint(HostName.LOCALHOST, port), RuleDecision.allow(rule));
    return listeners.localhost().connect(port);
  }

  /** Call this once the sandbox has ended. */
  @Override
  public void close() {
    gateway.stopAccepting();
    if (git.isPresent()) {
      git.get().close();
    }
    grants.sockets().close();
    approvals.close();
    inspector.finishLogins();
    gateway.drain(inspector::release);
    audit.logFinalTraffic();
    listeners.close();
  }
}
