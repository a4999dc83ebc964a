package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A port of the sandbox's localhost that appears on this machine's, and on no other address.
 *
 * @param outside the port itself, or the next free one if that is taken
 * @param listeners none where the sandbox shares this machine's localhost, and listens by itself
 */
public record PublishedPort(int port, int outside, List<Listener> listeners) {
  private static final int FIRST_UNPRIVILEGED = 1024;
  private static final int UNPRIVILEGED = 65536 - FIRST_UNPRIVILEGED;
  private static final int MAX_TRIES = 1000;

  /** The reserved ports are never chosen in place of one that is taken. */
  static PublishedPort open(
      int port, RuleSource rule, Optional<SandboxLocalhost> localhost, Set<Integer> reserved) {
    try {
      for (int step = 0; step < MAX_TRIES; step++) {
        int outside = FIRST_UNPRIVILEGED + (port + step - FIRST_UNPRIVILEGED) % UNPRIVILEGED;
        if (step > 0 && reserved.contains(outside)) {
          continue;
        }
        try {
          if (localhost.isPresent()) {
            Listener.Handler relay = relayTo(localhost.get(), rule);
            return new PublishedPort(
                port, outside, LoopbackPort.listen(LoopbackPort.OUTSIDE, outside, port, relay));
          }
          if (!LoopbackPort.hasServer(outside)) {
            return new PublishedPort(port, outside, List.of());
          }
        } catch (IOException e) {
          if (!LoopbackPort.isTaken(e)) {
            throw e;
          }
        }
      }
      throw new Errno(Errno.EADDRINUSE);
    } catch (IOException e) {
      throw new BermException(
          "publish localhost:" + port + " for " + rule,
          e,
          "close some programs, or use another port");
    }
  }

  private static Listener.Handler relayTo(SandboxLocalhost localhost, RuleSource rule) {
    return (gateway, connection, to) -> {
      gateway.log().connection("accept", to, RuleDecision.allow(rule));
      connection.setServer(localhost.connect(to.port()));
      Splice.between(connection.client(), connection.server(), new byte[0], Splice.UNFILTERED);
    };
  }

  /** What the user must know if the port was taken. */
  public Optional<String> notice() {
    if (outside == port) {
      return Optional.empty();
    }
    String remedy =
        listeners.isEmpty()
            ? ", and this backend shares your localhost; have the server listen on port "
            : ", so the sandbox's port " + port + " is at localhost:";
    return Optional.of("port " + port + " is taken on your machine" + remedy + outside);
  }

  void log(NetworkAudit audit, String action) {
    int inside = listeners.isEmpty() ? outside : port;
    audit.userEvent("publish", Json.object("action", action, "port", inside, "outside", outside));
  }
}
