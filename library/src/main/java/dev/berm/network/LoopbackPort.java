package dev.berm.network;

import dev.berm.core.gateway.AddressFamily;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.NamespaceListeners;
import dev.berm.core.gateway.SocketSource;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One port of localhost, on IPv4 and IPv6 alike. */
final class LoopbackPort {
  static final SocketSource OUTSIDE =
      (family, _, _) ->
          Sockets.tcp((family == Sockets.INET ? AddressFamily.V4 : AddressFamily.V6).loopback());

  private static final int CONNECT_MILLIS = 30_000;

  private LoopbackPort() {}

  /**
   * Listens on both families or on neither, unless the kernel has no IPv6.
   *
   * @param logged the port that the handler and the log are given
   */
  static List<Listener> listen(SocketSource sockets, int port, int logged, Listener.Handler handler)
      throws IOException {
    Fd four = NamespaceListeners.listen(sockets, AddressFamily.V4, port);
    List<Listener> both = new ArrayList<>(List.of(new Listener.Stream(four, logged, handler)));
    try {
      listenOnIpv6(sockets, port)
          .ifPresent(six -> both.add(new Listener.Stream(six, logged, handler)));
      return both;
    } catch (IOException e) {
      four.close();
      throw e;
    }
  }

  /** Empty if the kernel has no IPv6. */
  static Optional<Fd> listenOnIpv6(SocketSource sockets, int port) throws IOException {
    try {
      return Optional.of(NamespaceListeners.listen(sockets, AddressFamily.V6, port));
    } catch (IOException e) {
      if (isTaken(e)) {
        throw e;
      }
      return Optional.empty();
    }
  }

  static boolean isTaken(IOException failure) {
    return failure instanceof Errno errno && errno.number() == Errno.EADDRINUSE;
  }

  /** By connecting: on macOS, binding one address succeeds beside a server that has them all. */
  static boolean hasServer(int port) {
    for (AddressFamily family : AddressFamily.values()) {
      InetSocketAddress address = new InetSocketAddress(family.loopback(), port);
      try {
        Sockets.connect(Sockets.tcp(family.loopback()), address, CONNECT_MILLIS).close();
        return true;
      } catch (Errno _) {
        // Nothing listens there.
      }
    }
    return false;
  }
}
