package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.util.Optional;

/** Intercepts the HTTP of the hosts that have request rules or secrets. */
public interface Inspector {
  /**
   * An allowed connection with both sockets open, and its TLS server name checked.
   *
   * @param opening what has already been read from the client
   * @param hello present if the client speaks TLS
   * @param redial opens another connection to the server, under the same rules
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Handover(
      Endpoint to,
      Fd client,
      Fd server,
      byte[] opening,
      Optional<ClientHello> hello,
      Redial redial) {}

  interface Redial {
    Fd open() throws IOException;
  }

  boolean inspects(Endpoint to);

  /** Comes before each dial, so that what an interception needs can load meanwhile. */
  void prepare(Endpoint to);

  /**
   * Takes the sockets over, unless it throws, and runs {@code onClose} once both are closed.
   * Returns an action that resets both from any other thread, and waits until nothing can pass.
   */
  Runnable take(Handover connection, Runnable onClose) throws IOException;
}
