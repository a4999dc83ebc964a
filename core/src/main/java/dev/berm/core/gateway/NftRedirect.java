package dev.berm.core.gateway;

import static dev.berm.core.gateway.Netlink.attribute;
import static dev.berm.core.gateway.Netlink.join;
import static dev.berm.core.gateway.Netlink.nested;
import static dev.berm.core.gateway.Netlink.number;
import static dev.berm.core.gateway.Netlink.text;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/**
 * Redirects the sandbox's traffic to the gateway. This is for convenience, not for safety: the
 * namespace has only a loopback device, so nothing leaves it with or without these rules.
 *
 * <pre>
 * chain steer { type nat hook output;    LOCAL accept; tcp redirect to :PORT; udp dport 53 redirect }
 * chain rest  { type filter hook output; LOCAL accept; drop }
 * </pre>
 */
public final class NftRedirect {
  private static final int ROUTING = 0;
  private static final int NETFILTER = 12;
  private static final int NFTABLES = 10;
  private static final String TABLE = "berm";
  private static final int REGISTER = 1;
  private static final int DROP = 0;
  private static final int ACCEPT = 1;
  private static final int LOOPBACK_DEVICE = 1;

  private final AddressFamily family;
  private final Netlink batch = new Netlink();

  private NftRedirect(AddressFamily family) {
    this.family = family;
  }

  /**
   * The outcome of {@link #install}.
   *
   * @param failure why this kernel cannot redirect, if it cannot
   */
  public record Result(Optional<String> failure) {}

  public static Result install(SocketSource sockets) {
    try {
      install(sockets, AddressFamily.V4);
    } catch (IOException e) {
      return new Result(Optional.of(BermException.reason(e)));
    }
    try {
      install(sockets, AddressFamily.V6);
    } catch (IOException _) {
      // The kernel has no IPv6 or cannot redirect it, so such a connection fails at once.
    }
    return new Result(Optional.empty());
  }

  private static void install(SocketSource sockets, AddressFamily family) throws IOException {
    try (Fd netfilter = sockets.open(Sockets.NETLINK, Sockets.RAW, NETFILTER)) {
      new NftRedirect(family).rules().send(netfilter);
    }
    try (Fd routing = sockets.open(Sockets.NETLINK, Sockets.RAW, ROUTING)) {
      routes(family).send(routing);
      if (family == AddressFamily.V4) {
        enableBigTcp(routing);
      }
    }
  }

  private Netlink rules() {
    byte[] subsystem = {0, 0, 0, NFTABLES};
    batch.mark(16 /* begin */, subsystem);
    create(0 /* table */, text(1, TABLE));
    chain("steer", "nat", -100);
    rule("steer", protocol(6), redirect(NamespaceListeners.PORT));
    byte[] toDnsPort = packetHas(2 /* transport header */, 2, port(DnsServer.PORT));
    rule("steer", protocol(17), toDnsPort, redirect(DnsServer.PORT));
    chain("rest", "filter", 0);
    rule("rest", verdict(DROP)); // in the output hook, the sender gets EPERM at once
    return batch.mark(17 /* end */, subsystem);
  }

  private void chain(String name, String type, int priority) {
    byte[] hook = nested(4, number(1, 3 /* output */), number(2, priority));
    create(3 /* chain */, text(1, TABLE), text(3, name), hook, text(7, type));
    for (byte[] local : List.of(family.loopbackPrefix(), family.own().getAddress())) {
      byte[] isLocal = packetHas(1 /* network header */, family.destinationOffset, local);
      rule(name, isLocal, verdict(ACCEPT));
    }
  }

  private void rule(String chain, byte[]... expressions) {
    create(6 /* rule */, text(1, TABLE), text(2, chain), nested(4, expressions));
  }

  private void create(int kind, byte[]... attributes) {
    batch.create(
        NFTABLES << 8 | kind, new byte[] {(byte) family.number, 0, 0, 0}, join(attributes));
  }

  private static byte[] expression(String name, byte[]... attributes) {
    return nested(1, text(1, name), nested(2, attributes));
  }

  private static byte[] equalTo(byte[] value) {
    return expression("cmp", number(1, REGISTER), number(2, 0), nested(3, attribute(1, value)));
  }

  private static byte[] packetHas(int header, int offset, byte[] value) {
    byte[] field = join(number(2, header), number(3, offset), number(4, value.length));
    return join(expression("payload", number(1, REGISTER), field), equalTo(value));
  }

  private static byte[] protocol(int protocol) {
    return join(
        expression("meta", number(1, REGISTER), number(2, 16 /* l4proto */)),
        equalTo(new byte[] {(byte) protocol}));
  }

  private static byte[] redirect(int port) {
    return join(
        expression("immediate", number(1, REGISTER), nested(2, attribute(1, port(port)))),
        expression("redir", number(1, REGISTER)));
  }

  private static byte[] verdict(int code) {
    return expression("immediate", number(1, 0), nested(2, nested(2, number(1, code))));
  }

  private static byte[] port(int port) {
    return ByteBuffer.allocate(2).putShort((short) port).array();
  }

  /** Each packet passes netfilter, so packets of 256 KiB make a download 1.3 times as fast. */
  private static void enableBigTcp(Fd routing) {
    byte[] link = Netlink.buffer(16).putInt(4, LOOPBACK_DEVICE).array(); // struct ifinfomsg
    byte[] size =
        attribute(63 /* IFLA_GSO_IPV4_MAX_SIZE */, Netlink.buffer(4).putInt(1 << 18).array());
    try {
      new Netlink().create(19 /* RTM_SETLINK */, link, size).send(routing);
    } catch (IOException _) {
      // Packets stay at 64 KiB, as they do before Linux 6.3.
    }
  }

  /** The sandbox's address, and a default route into the loopback device. */
  private static Netlink routes(AddressFamily family) {
    byte[] own = family.own().getAddress();
    byte[] device = Netlink.buffer(4).putInt(LOOPBACK_DEVICE).array();
    byte[] address = {(byte) family.number, (byte) (own.length * 8), 2 /* usable at once */, 0};
    // IPv6 turns an ordinary route through loopback into a rejection, so its route is a local one.
    boolean four = family == AddressFamily.V4;
    byte[] route = new byte[12]; // struct rtmsg
    route[0] = (byte) family.number;
    route[4] = (byte) 254; // RT_TABLE_MAIN
    route[5] = 3; // RTPROT_BOOT
    route[6] = (byte) (four ? 253 : 0); // RT_SCOPE_LINK or RT_SCOPE_UNIVERSE
    route[7] = (byte) (four ? 1 : 2); // RTN_UNICAST or RTN_LOCAL
    return new Netlink()
        .create(20 /* address */, address, device, attribute(2, own))
        .create(24 /* route */, route, attribute(4, device), attribute(7 /* source */, own));
  }
}
