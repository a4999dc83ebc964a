package dev.berm.network;

import dev.berm.BermException;
import dev.berm.settings.Rule;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Ports of the sandbox's localhost that appear on the host's, and on no other address. */
final class PublishedPorts {
  private static final int CONNECT_MILLIS = 30_000;

  private PublishedPorts() {}

  /** Empty for IPv6 on a host that has none. */
  static Optional<Fd> listen(Family family, int port, Rule rule) {
    try {
      Fd socket = Sockets.tcp(family.loopback());
      Sockets.listen(socket, new InetSocketAddress(family.loopback(), port));
      return Optional.of(socket);
    } catch (Errno e) {
      if (family == Family.V6 && e.number() != Errno.EADDRINUSE) {
        return Optional.empty();
      }
      throw new BermException(
          "publish localhost:" + port + " for " + rule,
          e,
          "stop what listens there, or use another port");
    }
  }

  /** By connecting: on macOS, binding one address succeeds beside a server that has them all. */
  static void requireFree(int port, Rule rule) {
    for (Family family : Family.values()) {
      try {
        InetAddress loopback = family.loopback();
        Sockets.connect(
                Sockets.tcp(loopback), new InetSocketAddress(loopback, port), CONNECT_MILLIS)
            .close();
      } catch (Errno nobodyListens) {
        continue;
      }
      throw new BermException(
          "cannot publish localhost:"
              + port
              + " for "
              + rule
              + ": it is in use; stop what listens there, or use another port");
    }
  }

  /** Dev servers that listen on "localhost" take either family, so both are tried. */
  static Fd connect(int port, SocketSource sandbox) throws IOException {
    try {
      return connect(Family.V4, port, sandbox);
    } catch (Errno e) {
      return connect(Family.V6, port, sandbox);
    }
  }

  private static Fd connect(Family family, int port, SocketSource sandbox) throws IOException {
    Fd socket = sandbox.open(family.number, Sockets.STREAM, 0);
    socket.setNonBlocking();
    return Sockets.connect(socket, new InetSocketAddress(family.loopback(), port), CONNECT_MILLIS);
  }
}
