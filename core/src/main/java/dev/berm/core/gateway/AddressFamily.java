package dev.berm.core.gateway;

import dev.berm.core.os.Sockets;
import java.net.InetAddress;
import java.util.Arrays;

/** IPv4 or IPv6, as the sandbox's network uses it. */
public enum AddressFamily {
  V4(Sockets.INET, "127.0.0.1", "198.18.0.1", 16, 1),
  V6(Sockets.INET6, "::1", "fd62:6572:6d00::1", 24, 16);

  public final int number;

  /** Where the destination address is in a packet. */
  final int destinationOffset;

  private final InetAddress loopback;
  private final InetAddress own;
  private final int loopbackBytes;

  AddressFamily(int number, String loopback, String own, int destinationOffset, int loopbackBytes) {
    this.number = number;
    this.loopback = InetAddress.ofLiteral(loopback);
    this.own = InetAddress.ofLiteral(own);
    this.destinationOffset = destinationOffset;
    this.loopbackBytes = loopbackBytes;
  }

  public InetAddress loopback() {
    return loopback;
  }

  /** The bytes that every loopback address starts with. */
  byte[] loopbackPrefix() {
    return Arrays.copyOf(loopback().getAddress(), loopbackBytes);
  }

  /** The sandbox's own address. Without one, many programs decide that they are offline. */
  InetAddress own() {
    return own;
  }
}
