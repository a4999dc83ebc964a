package dev.berm.network;

import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.DnsServer;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The gateway's listener for a sandbox that has no network namespace of Berm's making. It listens
 * on this machine's loopback, and serves only connections that Berm has made itself.
 */
public final class LoopbackListener {
  /** The gateway's port as an HTTP proxy, on the sandbox's loopback: above any ephemeral port. */
  public static final int PROXY_PORT = 61019;

  public static final int DNS_PORT = DnsServer.PORT;

  private static final int CONNECT_MILLIS = 30_000;

  private final InetSocketAddress address;
  private final ProxyHandler proxy;
  private final Map<InetSocketAddress, InetSocketAddress> expected = new HashMap<>();
  private final Supplier<NetworkRules> rules;

  LoopbackListener(InetSocketAddress address, Supplier<NetworkRules> rules, ProxyHandler proxy) {
    this.proxy = proxy;
    this.address = address;
    this.rules = rules;
  }

  /** With all that the user has allowed and denied since the start. */
  public NetworkRules rules() {
    return rules.get();
  }

  /** Opens a connection that the gateway treats as one to {@code meant}. */
  public Fd connect(InetSocketAddress meant) throws IOException {
    return connect(Sockets.tcp(address.getAddress()), false, meant);
  }

  /**
   * Connects an IPv4 or IPv6 socket to the gateway, or closes it and fails.
   *
   * @param meant a name as an unresolved address, any address, or a port of the loopback: a host
   *     port, {@link #PROXY_PORT}, or {@link #DNS_PORT} for DNS over TCP
   */
  public synchronized Fd connect(Fd socket, boolean ipv6, InetSocketAddress meant)
      throws IOException {
    byte[] ip = address.getAddress().getAddress();
    byte[] mapped = ByteBuffer.allocate(16).putInt(8, 0xffff).put(12, ip).array();
    InetAddress target = ipv6 ? Inet6Address.getByAddress(null, mapped, 0) : address.getAddress();
    Sockets.connect(socket, new InetSocketAddress(target, address.getPort()), CONNECT_MILLIS);
    expected.put(Sockets.localAddress(socket), meant);
    return socket;
  }

  /** Fails for a connection that Berm did not make. */
  Endpoint destination(Gateway gateway, Fd client) throws IOException {
    InetSocketAddress meant;
    synchronized (this) {
      meant = expected.remove(Sockets.peerAddress(client));
    }
    if (meant == null) {
      throw new IOException("this connection is not the sandbox's");
    }
    if (meant.isUnresolved()) {
      return new Endpoint(HostName.parse(meant.getHostString()), meant.getPort());
    }
    InetAddress ip = meant.getAddress();
    return new Endpoint(
        ip.isLoopbackAddress() ? HostName.LOCALHOST : gateway.dns().hostAt(ip), meant.getPort());
  }

  void serve(Gateway gateway, Connection connection, Endpoint to) throws IOException {
    if (to.host().isLocal() && to.port() == DNS_PORT) {
      gateway.dns().serveStream(connection.client());
    } else if (to.host().isLocal() && to.port() == PROXY_PORT) {
      proxy.serve(gateway, connection, to);
    } else {
      gateway.relay(connection, to);
    }
  }
}
