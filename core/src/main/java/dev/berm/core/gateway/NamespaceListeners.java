package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;

/** Binds the gateway's sockets on the loopback device of the sandbox's network namespace. */
public final class NamespaceListeners {
  /** Where redirected connections arrive. Nothing inside can bind a port below 1024. */
  public static final int PORT = 1019;

  private NamespaceListeners() {}

  /**
   * Adds each listener to {@code all} at once, so that the caller can close them after a failure.
   *
   * @param proxy serves the clients that connect to {@link #PORT} itself
   * @param redirects whether the kernel redirects all other connections there
   */
  public static void open(
      SocketSource sockets, Listener.Handler proxy, boolean redirects, List<Listener> all)
      throws IOException {
    all.add(
        redirects
            ? redirected(sockets, AddressFamily.V4, proxy)
            : new Listener.Stream(listen(sockets, AddressFamily.V4, PORT), PORT, proxy));
    Fd dns = sockets.open(Sockets.INET, Sockets.DATAGRAM, 0);
    all.add(new Listener.Datagram(dns, gateway -> gateway.dns().serve(dns)));
    Sockets.bind(dns, new InetSocketAddress(AddressFamily.V4.loopback(), DnsServer.PORT));
    try {
      if (redirects) {
        all.add(redirected(sockets, AddressFamily.V6, proxy));
      }
    } catch (IOException _) {
      // The kernel has no IPv6, so such a connection fails at once.
    }
  }

  private static Listener redirected(
      SocketSource sockets, AddressFamily family, Listener.Handler proxy) throws IOException {
    return new Listener.Stream(
        listen(sockets, family, PORT),
        (gateway, client) -> {
          InetSocketAddress original = Sockets.originalDestination(client, family.number);
          return new Endpoint(gateway.dns().hostAt(original.getAddress()), original.getPort());
        },
        (gateway, connection, to) -> {
          if (to.port() == PORT && to.host().isLocal()) {
            proxy.serve(gateway, connection, to);
          } else {
            gateway.relay(connection, to);
          }
        });
  }

  public static Fd listen(SocketSource sockets, AddressFamily family, int port) throws IOException {
    Fd socket = sockets.open(family.number, Sockets.STREAM, 0);
    try {
      Sockets.tuneForLoopback(socket);
      Sockets.listen(socket, new InetSocketAddress(family.loopback(), port));
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }
}
