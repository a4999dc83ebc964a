package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.AddressFamily;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.SocketSource;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Ports of the sandbox's localhost that appear on this machine's, and on no other address. */
final class PublishedPorts {
  private static final int CONNECT_MILLIS = 30_000;
  private static final String REMEDY = "stop what listens there, or use another port";

  private PublishedPorts() {}

  static void publish(
      Map<Integer, RuleSource> ports, Listeners.Inbound inbound, List<Listener> all) {
    ports.forEach((port, rule) -> {
      Listener.Handler handler =
          (gateway, connection, to) -> {
            gateway.log().connection("accept", to, RuleDecision.allow(rule));
            connection.setServer(inbound.connect(port));
            Splice.between(
                connection.client(), connection.server(), new byte[0], Splice.UNFILTERED);
          };
      for (AddressFamily family : AddressFamily.values()) {
        listen(family, port, rule)
            .ifPresent(socket -> all.add(new Listener.Stream(socket, port, handler)));
      }
    });
  }

  /** Empty for IPv6 on a machine that has none. */
  static Optional<Fd> listen(AddressFamily family, int port, RuleSource rule) {
    try {
      Fd socket = Sockets.tcp(family.loopback());
      Sockets.listen(socket, new InetSocketAddress(family.loopback(), port));
      return Optional.of(socket);
    } catch (Errno e) {
      if (family == AddressFamily.V6 && e.number() != Errno.EADDRINUSE) {
        return Optional.empty();
      }
      String action = "publish localhost:" + port + " for " + rule;
      throw new BermException(action, e, REMEDY);
    }
  }

  /** By connecting: on macOS, binding one address succeeds beside a server that has them all. */
  static void requireFree(int port, RuleSource rule) {
    for (AddressFamily family : AddressFamily.values()) {
      InetSocketAddress address = new InetSocketAddress(family.loopback(), port);
      try {
        Sockets.connect(Sockets.tcp(family.loopback()), address, CONNECT_MILLIS).close();
      } catch (Errno nobodyListens) {
        continue;
      }
      throw new BermException(
          "cannot publish localhost:%s for %s: it is in use; %s".formatted(port, rule, REMEDY));
    }
  }

  /** Dev servers that listen on "localhost" take either family, so both are tried. */
  static Fd connect(int port, SocketSource sandbox) throws IOException {
    try {
      return connect(AddressFamily.V4, port, sandbox);
    } catch (Errno e) {
      return connect(AddressFamily.V6, port, sandbox);
    }
  }

  private static Fd connect(AddressFamily family, int port, SocketSource sandbox)
      throws IOException {
    Fd socket = sandbox.open(family.number, Sockets.STREAM, 0);
    socket.setNonBlocking();
    return Sockets.connect(socket, new InetSocketAddress(family.loopback(), port), CONNECT_MILLIS);
  }
}
