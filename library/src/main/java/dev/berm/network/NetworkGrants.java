package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Gives ports and Unix sockets to a running sandbox, and takes them back. */
record NetworkGrants(PortGrants ports, SocketGrants sockets) implements GrantEnforcer {
  @Override
  public void requireSupport(LiveGrant grant) {
    if (grant.kind() == LiveGrant.Kind.SOCKET) {
      sockets.requireSupport(grant);
    } else {
      ports.requireSupport(grant, true);
    }
  }

  /** A sandbox can ask for this, so it binds no port and connects to no socket. */
  @Override
  public void check(LiveGrant grant) {
    if (grant.kind() == LiveGrant.Kind.SOCKET) {
      sockets.check(grant).requireSocket();
    } else {
      ports.check(grant, true, List.of());
    }
  }

  @Override
  public Prepared prepare(List<LiveGrant> grants, boolean allows) {
    List<Prepared> changes = new ArrayList<>();
    Map<FilePath, HostSocket> probed = new LinkedHashMap<>();
    try {
      for (LiveGrant grant : grants) {
        if (grant.kind() != LiveGrant.Kind.SOCKET) {
          changes.add(ports.prepare(grant, allows, grants));
        } else if (allows) {
          HostSocket socket = sockets.check(grant);
          socket.probe();
          probed.put(socket.path(), socket);
        } else {
          changes.add(sockets.deny(grant));
        }
      }
      // Last, since a relay that has been put in place leaves a dead link behind.
      probed.values().forEach(socket -> changes.add(sockets.allow(socket)));
    } catch (BermException e) {
      changes.forEach(Prepared::close);
      throw e;
    }
    return new Prepared() {
      @Override
      public boolean passesLinks() {
        return probed.values().stream().anyMatch(socket -> !socket.named().equals(socket.path()));
      }

      @Override
      public List<String> commit() {
        return changes.stream().flatMap(change -> change.commit().stream()).toList();
      }

      @Override
      public void close() {
        changes.forEach(Prepared::close);
      }
    };
  }
}
