package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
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
  /** Filters the requests of one connection, and logs those that sign or are refused. */
  interface Protocol {
    void serve(Fd client, Fd agent, RequestLog log) throws IOException;
  }

  record RequestLog(NetworkAudit audit, String agent, RuleSource grant) {
    void signed() {
      audit.agent(agent, "sign", RuleDecision.allow(grant));
    }

    void refused(String request, String reason) {
      audit.agent(agent, "request " + request, RuleDecision.deny(RuleSource.mandatory(reason)));
    }
  }

  private final String name;
  private final String variable;
  private final FilePath agent;
  private final RuleSource grant;
  private final Protocol protocol;
  private final FilePath path;
  private final Fd socket;

  /** The variable tells programs inside where the socket is. */
  KeyAgent(
      Project project,
      String name,
      String variable,
      FilePath agent,
      RuleSource grant,
      Protocol protocol) {
    this.name = name;
    this.agent = agent;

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
    FilePath inside = FilePath.of("/.berm").child(name);
    Mount mount = new Mount(Mount.Kind.SOCKET, inside, path.toString(), grant, Optional.empty());
    return plan.plus(List.of(mount), Map.of(variable, inside.toString()));
  }

  Fd socket() {
    return socket;
  }

  Listener listener(NetworkAudit audit) {
    return new Listener.Stream(
        socket,
        Endpoint.NO_PORT,
        (_, connection, _) -> {
          connection.setServer(UnixSockets.connect(agent));
          protocol.serve(
              connection.client(), connection.server(), new RequestLog(audit, name, grant));
        });
  }

  /** Unlinks the socket outside. Its bind mount goes on working. */
  public void unlink() {
    try {
      NoFollowDirs.remove(path);
    } catch (IOException e) {
      throw new BermException("remove " + path, e, "check that folder's permissions");
    }
  }
}
