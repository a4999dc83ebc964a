package dev.berm.session;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.core.os.Darwin;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.NetworkRules;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.GrantContext;
import dev.berm.network.HostSocket;
import dev.berm.network.KeyAgent;
import dev.berm.network.Listeners;
import dev.berm.network.NetworkAudit;
import dev.berm.network.SandboxNetwork;
import dev.berm.network.SshAgent;
import dev.berm.network.UpstreamProxy;
import dev.berm.network.inspect.CertificateAuthority;
import dev.berm.network.inspect.HostTrust;
import dev.berm.network.inspect.InterceptionContext;
import dev.berm.network.inspect.LazyInspector;
import dev.berm.network.inspect.TrustStores;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.GitHubGrant;
import dev.berm.policy.secret.SecretStore;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The optional parts of a run's network: an upstream proxy, TLS interception and key agents. */
record NetworkSetup(
    HostEnvironment host,
    EffectivePolicy policy,
    Optional<UpstreamProxy> proxy,
    Optional<InterceptionContext> tls,
    Optional<TrustStores> stores,
    List<HostSocket> sockets,
    List<KeyAgent> agents,
    Optional<GpgHome> gpgHome)
    implements AutoCloseable {

  static NetworkSetup of(ResolvedPolicy resolved) {
    HostEnvironment host = resolved.host();
    EffectivePolicy policy = resolved.policy();
    NetworkRules rules = policy.network();
    Optional<UpstreamProxy> proxy =
        reachesOtherHosts(rules) ? UpstreamProxy.of(host) : Optional.empty();
    List<HostPattern> opened = policy.inspectedHosts();
    Optional<InterceptionContext> tls =
        opened.isEmpty() || rules.mode() == NetworkMode.NONE
            ? Optional.empty()
            : Optional.of(
                new InterceptionContext(
                    HostTrust.read(host), CertificateAuthority.of(host, opened)));
    List<HostSocket> sockets =
        policy.settings().all(PolicyKey.UNIX_SOCKETS).isEmpty()
            ? List.of()
            : HostSocket.configured(host, resolved.project(), policy);
    Optional<GpgHome> gpgHome =
        rules.configured().gpgAgent().map(grant -> new GpgHome(resolved, grant));
    List<KeyAgent> agents = new ArrayList<>();
    gpgHome.ifPresent(home -> agents.add(home.agent()));
    try {
      rules
          .configured()
          .sshAgent()
          .ifPresent(grant -> agents.add(SshAgent.open(host, resolved.project(), grant)));
    } catch (BermException e) {
      agents.forEach(KeyAgent::unlink);
      gpgHome.ifPresent(GpgHome::close);
      throw e;
    }
    Optional<TrustStores> stores =
        tls.map(context ->
            new TrustStores(host, policy, context.trust(), Optional.of(context.authority())));
    // Seatbelt denies trustd. With SSL_CERT_FILE, programs such as Codex verify by themselves.
    if (Darwin.HERE && stores.isEmpty() && reachesOtherHosts(rules)) {
      stores = Optional.of(new TrustStores(host, policy, HostTrust.read(host), Optional.empty()));
    }
    return new NetworkSetup(host, policy, proxy, tls, stores, sockets, agents, gpgHome);
  }

  Plan addTo(Plan plan) {
    Plan all =
        stores.map(trusted -> plan.plus(trusted.mounts(plan), trusted.variables())).orElse(plan);
    for (KeyAgent agent : agents) {
      all = agent.addTo(all);
    }
    return gpgHome.isPresent() ? gpgHome.get().addTo(all) : all;
  }

  @Override
  public void close() {
    gpgHome.ifPresent(GpgHome::close);
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>(stores.map(TrustStores::warnings).orElse(List.of()));
    // Warn now: once the command runs, the line would corrupt a full-screen program's display.
    if (policy.network().mode() == NetworkMode.ASK) {
      warnings.add(
          "a connection to an unlisted host waits "
              + ApprovalRequest.TIMEOUT_SECONDS
              + " seconds for your answer; in another terminal, run: berm ask");
    }
    if (proxy.isPresent() && policy.network().mode() == NetworkMode.PUBLIC) {
      warnings.add(
          "the proxy "
              + proxy.get().address()
              + " resolves names itself, so Berm cannot tell that those only it knows are public");
    }
    if (policy.profiles().contains(Profiles.GITHUB)
        && GitHubGrant.among(policy.secrets()).isEmpty()) {
      warnings.add(
          "profile github: no remote that you set is on GitHub, so gh gets no token; add one outside the sandbox, and for an Enterprise server run: gh auth login");
    }
    for (HostSocket socket : sockets) {
      if (!socket.exists()) {
        warnings.add(socket.path() + " does not exist, and can be reached once its server starts");
      }
    }
    return warnings;
  }

  SandboxNetwork start(
      Listeners listeners, GrantContext context, SecretStore store, NetworkAudit audit)
      throws IOException {
    LazyInspector inspector = new LazyInspector(policy, store, audit, tls);
    inspector.loadSoon();
    // A run that lists no host needs the proxy only if the user allows one later.
    SandboxNetwork network =
        new SandboxNetwork(
            listeners,
            policy,
            audit,
            reachesOtherHosts(policy.network()) ? () -> proxy : () -> UpstreamProxy.of(host),
            inspector,
            context);
    network.open(sockets);
    return network;
  }

  private static boolean reachesOtherHosts(NetworkRules rules) {
    return rules.mode() != NetworkMode.NONE
        && (rules.mode() != NetworkMode.LISTED || !rules.configured().allowed().isEmpty());
  }
}
