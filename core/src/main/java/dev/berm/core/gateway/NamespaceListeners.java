package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/** Binds the gateway's sockets on the loopback device of the sandbox's network namespace. */
public final class NamespaceListeners {
  /** Where redirected connections arrive. Nothing inside can bind a port below 1024. */
  public static final int PORT = 1019;

  private NamespaceListeners() {}

  /**
   * Adds each listener to {@code all} at once, so that the caller can close them after a failure.
   *
   * @param proxy serves {@link #PORT} if the kernel cannot redirect connections there
   */
  public static void open(
      SocketSource sockets,
      List<Integer> hostPorts,
      Optional<Listener.Handler> proxy,
      List<Listener> all)
      throws IOException {
    all.add(
        proxy.isPresent()
            ? new Listener.Stream(listen(sockets, AddressFamily.V4, PORT), PORT, proxy.get())
            : redirected(sockets, AddressFamily.V4));
    Fd dns = sockets.open(Sockets.INET, Sockets.DATAGRAM, 0);
    all.add(new Listener.Datagram(dns, gateway -> gateway.dns().serve(dns)));
    Sockets.bind(dns, new InetSocketAddress(AddressFamily.V4.loopback(), DnsServer.PORT));
    for (int port : hostPorts) {
      all.add(new Listener.Stream(listen(sockets, AddressFamily.V4, port), port, Gateway::relay));
    }
    try {
      for (int port : hostPorts) {
        all.add(new Listener.Stream(listen(sockets, AddressFamily.V6, port), port, Gateway::relay));
      }
      if (proxy.isEmpty()) {
        all.add(redirected(sockets, AddressFamily.V6));
      }
    } catch (IOException _) {
      // The kernel has no IPv6, so such a connection fails at once.
    }
  }

  private static Listener redirected(SocketSource sockets, AddressFamily family)
      throws IOException {
    return new Listener.Stream(
        listen(sockets, family, PORT),
        (gateway, client) -> {
          InetSocketAddress original = Sockets.originalDestination(client, family.number);
          return new Endpoint(gateway.dns().hostAt(original.getAddress()), original.getPort());
        },
        Gateway::relay);
  }

  private static Fd listen(SocketSource sockets, AddressFamily family, int port)
      throws IOException {
    Fd socket = sockets.open(family.number, Sockets.STREAM, 0);
    Sockets.listen(socket, new InetSocketAddress(family.loopback(), port));
    return socket;
  }
}
