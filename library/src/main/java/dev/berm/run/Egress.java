package dev.berm.run;

import dev.berm.BermException;
import dev.berm.address.HostPattern;
import dev.berm.host.Host;
import dev.berm.http.HttpInspector;
import dev.berm.network.KeyAgent;
import dev.berm.network.Outbound;
import dev.berm.network.Question;
import dev.berm.network.SshAgent;
import dev.berm.network.Traffic;
import dev.berm.network.UpstreamProxy;
import dev.berm.plan.Plan;
import dev.berm.policy.NetworkRules;
import dev.berm.policy.Policy;
import dev.berm.secret.Vault;
import dev.berm.settings.NetworkMode;
import dev.berm.tls.Authority;
import dev.berm.tls.HostTrust;
import dev.berm.tls.Tls;
import dev.berm.tls.TrustStores;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * What a run's network needs beyond a gateway: a proxy, an authority, key agents. Most need none.
 */
public record Egress(
    Host host,
    Policy policy,
    Optional<UpstreamProxy> proxy,
    Optional<Tls> tls,
    Optional<TrustStores> stores,
    List<KeyAgent> agents,
    Optional<GpgHome> gpgHome) {

  static Egress of(Setup setup) {
    Host host = setup.host();
    Policy policy = setup.policy();
    NetworkRules rules = policy.network();
    Optional<UpstreamProxy> proxy =
        rules.reachesOtherHosts() ? UpstreamProxy.of(host) : Optional.empty();
    List<HostPattern> opened = policy.inspectedHosts();
    Optional<Tls> tls =
        opened.isEmpty() || rules.mode() == NetworkMode.NONE
            ? Optional.empty()
            : Optional.of(new Tls(HostTrust.read(host), Authority.of(host, opened)));
    Optional<GpgHome> gpgHome = rules.gpgAgent().map(grant -> new GpgHome(setup, grant));
    List<KeyAgent> agents = new ArrayList<>();
    gpgHome.ifPresent(home -> agents.add(home.agent()));
    try {
      rules.sshAgent().ifPresent(grant -> agents.add(SshAgent.open(host, setup.project(), grant)));
    } catch (BermException e) {
      agents.forEach(KeyAgent::unname);
      gpgHome.ifPresent(GpgHome::close);
      throw e;
    }
    return new Egress(
        host,
        policy,
        proxy,
        tls,
        tls.map(means -> new TrustStores(host, policy, means.trust(), means.authority())),
        agents,
        gpgHome);
  }

  Plan addTo(Plan plan) {
    Plan all = stores.map(trusted -> plan.plus(trusted.mounts(), trusted.variables())).orElse(plan);
    for (KeyAgent agent : agents) {
      all = agent.addTo(all);
    }
    return gpgHome.isPresent() ? gpgHome.get().addTo(all) : all;
  }

  void close() {
    gpgHome.ifPresent(GpgHome::close);
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>(stores.map(TrustStores::warnings).orElse(List.of()));
    // Said before the command starts: later, it would land in the middle of a full screen.
    if (policy.network().mode() == NetworkMode.ASK) {
      warnings.add(
          "a connection to an unlisted host waits "
              + Question.PATIENCE_SECONDS
              + " seconds for your answer; in another terminal, run: berm ask");
    }
    if (proxy.isPresent() && policy.network().mode() == NetworkMode.PUBLIC) {
      warnings.add(
          "the proxy "
              + proxy.get().address()
              + " resolves names itself, so Berm cannot tell that those only it knows are public");
    }
    return warnings;
  }

  /** The HTTP libraries load beside the command's own start, and only if a rule needs them. */
  Outbound outbound(Vault vault, Traffic traffic) {
    CompletableFuture<HttpInspector> inspector = new CompletableFuture<>();
    if (tls.isPresent()) {
      inspector.completeAsync(
          () -> new HttpInspector(policy, vault, traffic, tls.get()),
          task ->
              Thread.ofPlatform()
                  .daemon()
                  .start(() -> {
                    task.run();
                    inspector.join().warmUp();
                  }));
    }
    // A run that lists no host needs the proxy only if the user allows one later.
    return new Outbound(
        policy,
        traffic,
        policy.network().reachesOtherHosts() ? () -> proxy : () -> UpstreamProxy.of(host),
        inspector);
  }
}
