package dev.berm.network;

import dev.berm.core.gateway.AddressFamily;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.SocketSource;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;

/** The loopback device of a network namespace in which Berm can make sockets. */
record NamespaceLocalhost(SocketSource sockets) implements SandboxLocalhost {
  private static final int CONNECT_MILLIS = 30_000;

  /** Dev servers that listen on "localhost" take either family, so both are tried. */
  @Override
  public Fd connect(int port) throws IOException {
    try {
      return connect(AddressFamily.V4, port);
    } catch (Errno e) {
      return connect(AddressFamily.V6, port);
    }
  }

  private Fd connect(AddressFamily family, int port) throws IOException {
    Fd socket = sockets.open(family.number, Sockets.STREAM, 0);
    socket.setNonBlocking();
    return Sockets.connect(socket, new InetSocketAddress(family.loopback(), port), CONNECT_MILLIS);
  }

  @Override
  public List<Listener> forward(int port) throws IOException {
    return LoopbackPort.listen(sockets, port, port, Gateway::relay);
  }
}
