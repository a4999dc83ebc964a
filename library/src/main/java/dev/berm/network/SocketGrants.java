package dev.berm.network;

import dev.berm.config.NetworkSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The Unix sockets of this machine that a running sandbox can reach. */
final class SocketGrants {
  private final SandboxNetwork network;
  private final GrantContext context;

  /** By the real path. */
  private final Map<FilePath, SocketRelay> relays = new ConcurrentHashMap<>();

  SocketGrants(SandboxNetwork network, GrantContext context) {
    this.network = network;
    this.context = context;
  }

  void requireSupport(LiveGrant grant) {
    if (context.project().isHosted()) {
      throw grant.refusal(true, "a hosted sandbox has no user on this machine; use a port");
    }
    if (context.placement().isEmpty()) {
      throw grant.refusal(
          true,
          "the "
              + context.backend()
              + " backend passes no Unix socket in; use --host-port, or another backend");
    }
    NetworkSettings.requireGrantable(network.currentRules(), grant, Optional.empty());
  }

  /** Throws if the rules or the backend refuse the grant. It connects to nothing. */
  HostSocket check(LiveGrant grant) {
    requireSupport(grant);
    return new HostSocket(grant, grant.rule(true), context.host(), context.files());
  }

  /**
   * Puts the relay in place already, since that can fail. Nothing accepts its connections before
   * the commit. A socket that is granted again keeps its relay and its connections.
   */
  GrantEnforcer.Prepared allow(HostSocket socket) {
    socket.follow(context.files());
    SocketRelay known = relays.get(socket.path());
    if (known != null) {
      return () -> {
        known.retarget(socket);
        return List.of();
      };
    }
    SocketRelay relay = new SocketRelay(socket, context, network.audit);
    return GrantEnforcer.Prepared.of(
        () -> {
          network.startServing(List.of(relay.listener));
          relays.put(socket.path(), relay);
          return List.of();
        },
        relay::close);
  }

  GrantEnforcer.Prepared deny(LiveGrant grant) {
    SocketRelay relay = relayOf(grant);
    return () -> {
      relays.remove(relay.target().path());
      int closed = network.stopServing(List.of(relay.listener));
      relay.close();
      return SandboxNetwork.describeClosed(grant, closed);
    };
  }

  private SocketRelay relayOf(LiveGrant grant) {
    FilePath real = ResolvedPath.of(FilePath.ROOT, grant.value()).real();
    FilePath named = FilePath.of(grant.value());
    // By name first: a sandbox may have put a link on the path since.
    return relays.values().stream()
        .filter(
            relay -> relay.target().path().equals(named) || relay.target().named().equals(named))
        .findFirst()
        .or(() -> Optional.ofNullable(relays.get(real)))
        .orElseThrow(
            () -> grant.refusal(false, "it is not granted; check the path with: berm log"));
  }

  /** Call it once the gateway has stopped accepting. */
  void close() {
    relays.values().forEach(SocketRelay::close);
  }
}
