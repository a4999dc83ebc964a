package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import java.io.IOException;

/** A socket that the gateway polls. It is bound before the gateway, or anything inside, runs. */
public sealed interface Listener {
  Fd socket();

  /** Its reader runs on the polling thread, and so must not block. */
  record Datagram(Fd socket, Reader reader) implements Listener {}

  /** Each connection gets a thread, and counts against the gateway's limit. */
  record Stream(Fd socket, Destination destination, Handler handler) implements Listener {
    /** For a socket whose connections are all meant for one port of localhost. */
    public Stream(Fd socket, int port, Handler handler) {
      this(socket, (_, _) -> new Endpoint(HostName.LOCALHOST, port), handler);
    }
  }

  interface Reader {
    void read(Gateway gateway) throws IOException;
  }

  interface Destination {
    Endpoint of(Gateway gateway, Fd client) throws IOException;
  }

  interface Handler {
    void serve(Gateway gateway, Connection connection, Endpoint to) throws IOException;
  }
}
