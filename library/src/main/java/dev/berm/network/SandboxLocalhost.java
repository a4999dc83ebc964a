package dev.berm.network;

import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import java.io.IOException;
import java.util.List;

/** The loopback device of a sandbox that has its own. */
public interface SandboxLocalhost {
  /** Connects to a server inside. */
  Fd connect(int port) throws IOException;

  /**
   * Makes a port inside lead to the gateway. Returns the listeners that the gateway must poll for
   * that, which are the caller's to close.
   */
  List<Listener> forward(int port) throws IOException;

  /** Ends what {@link #forward} has begun besides those listeners. */
  default void stopForwarding(int port) {}
}
