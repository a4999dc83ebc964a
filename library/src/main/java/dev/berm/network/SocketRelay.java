package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.io.IOException;

/**
 * The socket that a sandbox finds in place of a granted one. Only bytes are passed on, and no
 * descriptors. The server sees Berm as its client, and so the same user.
 */
final class SocketRelay implements AutoCloseable {
  final Listener listener;
  private final NetworkAudit audit;
  private final Runnable stopUpkeep;
  private volatile HostSocket target;

  /** Listens in Berm's state folder, and has the backend lead the target's path there. */
  SocketRelay(HostSocket target, GrantContext context, NetworkAudit audit) {
    this.target = target;
    this.audit = audit;
    FilePath file = StateSockets.newPath(context.project(), "socket");
    Fd socket = StateSockets.listen(file);
    try {
      this.stopUpkeep = context.placement().orElseThrow().place(target, file);
    } catch (IOException e) {
      socket.close();
      throw new BermException(
          "put " + target.path() + " into the sandbox",
          e,
          "check that the sandbox has nothing else on that path");
    } finally {
      StateSockets.unlink(file);
    }
    this.listener =
        new Listener.Stream(socket, Endpoint.NO_PORT, (_, connection, _) -> serve(connection));
  }

  HostSocket target() {
    return target;
  }

  /** Takes a later grant of the same path. */
  void retarget(HostSocket again) {
    target = again;
  }

  private void serve(Connection connection) throws IOException {
    try {
      connection.setServer(target.connect(true));
    } catch (HostSocket.RefusedException e) {
      audit.socket(target.path(), RuleDecision.deny(RuleSource.mandatory(BermException.reason(e))));
      throw e;
    } catch (IOException e) {
      audit.failure(target.path(), BermException.reason(e));
      throw e;
    }
    audit.socket(target.path(), RuleDecision.allow(target.rule));
    Splice.between(connection.client(), connection.server(), new byte[0], Splice.UNFILTERED);
  }

  /** The gateway must no longer poll the listener. */
  @Override
  public void close() {
    stopUpkeep.run();
    listener.socket().close();
  }
}
