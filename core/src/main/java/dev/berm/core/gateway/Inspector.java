package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.ByteCounters;
import java.io.IOException;
import java.util.Optional;

/** Reads the HTTP of the hosts that have request rules or secrets. */
public interface Inspector {
  /**
   * A connection whose two sockets are open.
   *
   * @param opening what has already been read from the client
   * @param hello present if the client speaks TLS
   * @param redial opens another connection to the server, under the same rules
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Connection(
      Endpoint to,
      Fd client,
      Fd server,
      byte[] opening,
      Optional<ClientHello> hello,
      ByteCounters.Count count,
      Redial redial) {}

  interface Redial {
    Fd open() throws IOException;
  }

  /**
   * Takes the sockets over, unless it throws, and says when it has closed them. Returns what resets
   * both, from any other thread, and waits until nothing more can pass.
   */
  Runnable take(Connection connection, Runnable onClose) throws IOException;

  /** Waits for the requests for tokens that are under way, since a lost reply ends a login. */
  void finishLogins();

  /** Ends its threads, and any connection that is left. */
  void release();
}
