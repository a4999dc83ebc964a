package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.UnixSockets;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** A socket inside, at which Berm passes harmless requests on to one of the user's key agents. */
public final class KeyAgent {
  /** Carries one connection. */
  interface Protocol {
    void serve(Connection connection, NetworkAudit audit) throws IOException;
  }

  private final FilePath inside;
  private final String variable;
  private final RuleSource grant;
  private final Protocol protocol;
  private final FilePath path;
  private final Fd socket;

  /** The variable tells programs inside where the socket is. */
  KeyAgent(Project project, String name, String variable, RuleSource grant, Protocol protocol) {
    this.inside = FilePath.of("/.berm").child(name);
    this.variable = variable;
    this.grant = grant;
    this.protocol = protocol;
    this.path =
        project
            .state()
            .child(name + "-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    try {
      NoFollowFiles.makeFolders(path.parent());
      this.socket = UnixSockets.listen(path);
    } catch (IOException e) {
      throw new BermException("make the socket " + path, e, "set XDG_STATE_HOME to a local disk");
    }
  }

  public Plan addTo(Plan plan) {
    Mount mount = new Mount(Mount.Kind.SOCKET, inside, path.toString(), grant, Optional.empty());
    return plan.plus(List.of(mount), Map.of(variable, inside.toString()));
  }

  Fd socket() {
    return socket;
  }

  Listener listener(NetworkAudit audit) {
    return new Listener.Stream(
        socket, Endpoint.NO_PORT, (_, connection, _) -> protocol.serve(connection, audit));
  }

  /** Removes the socket's name on the host. A mount of it goes on working. */
  public void unlink() {
    try {
      NoFollowDirs.remove(path);
    } catch (IOException e) {
      throw new BermException("remove " + path, e, "check that folder's permissions");
    }
  }
}
