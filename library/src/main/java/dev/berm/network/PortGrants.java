package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.config.NetworkSettings;
import dev.berm.core.gateway.Listener;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Opens and closes the host ports and the published ports of a running sandbox. */
final class PortGrants {
  private final SandboxNetwork network;
  private final Listeners listeners;
  private final String backend;

  PortGrants(SandboxNetwork network, Listeners listeners, String backend) {
    this.network = network;
    this.listeners = listeners;
    this.backend = backend;
  }

  void requireSupport(LiveGrant grant, boolean allows) {
    if (!listeners.hasOwnLocalhost() && listeners.loopback().isEmpty()) {
      throw grant.refusal(
          allows,
          "the %s backend fixes its ports at launch; start the run again %s that"
              .formatted(backend, allows ? "with" : "without"));
    }
  }

  /** Throws if the rules or the backend refuse the change. The others are those of its command. */
  void check(LiveGrant grant, boolean allows, List<LiveGrant> others) {
    requireSupport(grant, allows);
    int port = portOf(grant);
    boolean publishes = grant.kind() == LiveGrant.Kind.PUBLISH;
    if (allows) {
      NetworkSettings.requireGrantable(
          network.currentRules(),
          grant,
          publishes ? Optional.empty() : Optional.of(localhost(port)));
      if (publishes) {
        checkPublishing(grant, others);
      } else {
        checkForwarding(grant);
      }
    } else if (publishes && !listeners.hasOwnLocalhost()) {
      throw grant.refusal(
          false, "the " + backend + " backend shares your localhost; stop the server inside");
    } else if (publishes && !listeners.published.containsKey(port)) {
      throw grant.refusal(false, "it is not published; see the ports with: berm runs");
    }
  }

  private void checkPublishing(LiveGrant grant, List<LiveGrant> others) {
    int port = portOf(grant);
    Set<Integer> hostPorts = new HashSet<>(listeners.hostPorts.keySet());
    others.stream()
        .filter(other -> other.kind() == LiveGrant.Kind.HOST_PORT)
        .forEach(other -> hostPorts.add(portOf(other)));
    Optional<String> problem = NetworkSettings.whyUnpublishable(port, hostPorts);
    if (problem.isPresent()) {
      throw grant.refusal(true, problem.get());
    }
  }

  private void checkForwarding(LiveGrant grant) {
    int port = portOf(grant);
    for (PublishedPort open : listeners.published.values()) {
      if (open.port() == port || open.outside() == port) {
        throw grant.refusal(
            true,
            "that port is published, which would make a loop; first run: berm deny --publish "
                + open.port());
      }
    }
    network.requireSetUpFor(localhost(port));
  }

  GrantEnforcer.Prepared prepare(LiveGrant grant, boolean allows, List<LiveGrant> others) {
    check(grant, allows, others);
    if (grant.kind() == LiveGrant.Kind.PUBLISH) {
      return allows ? publish(grant, others) : () -> unpublish(grant);
    }
    return allows ? forward(grant) : () -> stopForwarding(grant);
  }

  private GrantEnforcer.Prepared forward(LiveGrant grant) {
    int port = portOf(grant);
    RuntimeRule rule = new RuntimeRule(localhost(port), true, grant.rule(true));
    if (listeners.hostPorts.containsKey(port)) {
      return () -> {
        network.rules.amend(rule); // it may follow a denial of localhost:PORT
        return List.of();
      };
    }
    List<Listener> opened;
    try {
      opened = listeners.forward(port);
    } catch (IOException e) {
      throw new BermException(
          "offer port " + port + " inside the sandbox",
          e,
          "stop what listens on that port inside, or use another port");
    }
    return GrantEnforcer.Prepared.of(
        () -> {
          network.rules.amend(rule);
          listeners.hostPorts.put(port, opened);
          network.startServing(opened);
          return List.of();
        },
        () -> {
          opened.forEach(listener -> listener.socket().close());
          listeners.stopForwarding(port);
        });
  }

  private List<String> stopForwarding(LiveGrant grant) {
    int port = portOf(grant);
    RuntimeRule denial = new RuntimeRule(localhost(port), false, grant.rule(false));
    network.rules.amend(denial);
    int closed = network.gateway.reset(denial);
    List<Listener> opened = listeners.hostPorts.remove(port);
    if (opened != null) {
      closed += network.stopServing(opened);
      listeners.stopForwarding(port);
    }
    return SandboxNetwork.describeClosed(grant, closed);
  }

  private GrantEnforcer.Prepared publish(LiveGrant grant, List<LiveGrant> others) {
    PublishedPort known = listeners.published.get(portOf(grant));
    if (known != null) {
      return () -> known.notice().stream().toList();
    }
    if (!listeners.hasOwnLocalhost()) {
      return () ->
          List.of(
              "the "
                  + backend
                  + " backend shares your localhost, so every port of the sandbox is there already");
    }
    List<Integer> wanted =
        others.stream().filter(other -> !other.kind().takesPath()).map(PortGrants::portOf).toList();
    PublishedPort opened = listeners.publish(portOf(grant), grant.rule(true), wanted);
    return GrantEnforcer.Prepared.of(
        () -> {
          opened.log(network.audit, "open");
          listeners.published.put(opened.port(), opened);
          network.startServing(opened.listeners());
          return opened.notice().stream().toList();
        },
        () -> opened.listeners().forEach(listener -> listener.socket().close()));
  }

  private List<String> unpublish(LiveGrant grant) {
    PublishedPort opened = requireNonNull(listeners.published.remove(portOf(grant)));
    int closed = network.stopServing(opened.listeners());
    opened.log(network.audit, "close");
    return SandboxNetwork.describeClosed(grant, closed);
  }

  private static int portOf(LiveGrant grant) {
    return Integer.parseInt(grant.value());
  }

  private static HostPattern localhost(int port) {
    return new HostPattern(new Endpoint(HostName.LOCALHOST, port), false);
  }
}
