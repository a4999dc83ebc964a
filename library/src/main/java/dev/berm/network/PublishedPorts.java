package dev.berm.network;

import dev.berm.BermException;
import dev.berm.settings.Rule;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import dev.berm.sys.Splice;
import java.io.IOException;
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

  /** Dev servers that listen on "localhost" take either family, so both are tried. */
  static void serve(Link link, int port, SocketSource sandbox) throws IOException {
    try {
      link.attach(connect(Family.V4, port, sandbox));
    } catch (Errno e) {
      link.attach(connect(Family.V6, port, sandbox));
    }
    Splice.between(link.client(), link.server(), new byte[0], Splice.OPEN);
  }

  private static Fd connect(Family family, int port, SocketSource sandbox) throws IOException {
    Fd socket = sandbox.open(family.number, Sockets.STREAM, 0);
    socket.setNonBlocking();
    return Sockets.connect(socket, new InetSocketAddress(family.loopback(), port), CONNECT_MILLIS);
  }
}
