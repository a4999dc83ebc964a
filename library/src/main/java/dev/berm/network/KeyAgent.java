package dev.berm.network;

import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.UnixSockets;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A socket inside, at which Berm passes harmless requests on to one of the user's key agents.
 *
 * @param variable tells programs inside where the socket is
 */
public record KeyAgent(
    String variable,
    FilePath path,
    Fd socket,
    FilePath agent,
    RuleSource grant,
    String name,
    Protocol protocol) {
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

  static KeyAgent listen(
      Project project,
      String name,
      String variable,
      FilePath agent,
      RuleSource grant,
      Protocol protocol) {
    FilePath path = StateSockets.newPath(project, name);
    return new KeyAgent(variable, path, StateSockets.listen(path), agent, grant, name, protocol);
  }

  public Plan addTo(Plan plan) {
    FilePath inside = FilePath.of("/.berm").child(name);
    Mount mount = new Mount(Mount.Kind.SOCKET, inside, path.toString(), grant, Optional.empty());
    return plan.plus(List.of(mount), Map.of(variable, inside.toString()));
  }

  Listener listener(NetworkAudit audit) {
    RequestLog log = new RequestLog(audit, name, grant);
    Listener.Handler handler =
        (_, connection, _) -> {
          connection.setServer(UnixSockets.connect(agent));
          protocol.serve(connection.client(), connection.server(), log);
        };
    return new Listener.Stream(socket, Endpoint.NO_PORT, handler);
  }

  /** Unlinks the socket outside. Its bind mount goes on working. */
  public void unlink() {
    StateSockets.unlink(path);
  }
}
