package dev.berm.backend.landlock;

import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.backend.Frames;
import dev.berm.host.Host;
import dev.berm.network.Reception;
import dev.berm.policy.NetworkRules;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** Connects the sockets that the guard brings to the gateway, until the guard has gone. */
final class Doorman implements Runnable {
  private static final int MAX_REQUEST = 96;
  private static final int ENETUNREACH = 101;
  private static final int ECONNREFUSED = 111;

  private final Frames guard;
  private final Reception reception;

  Doorman(Fd socket, Reception reception) {
    this.guard = new Frames(socket);
    this.reception = reception;
  }

  @Override
  public void run() {
    try (guard) {
      for (Optional<Frames.Frame> request = guard.receive(MAX_REQUEST);
          request.isPresent();
          request = guard.receive(MAX_REQUEST)) {
        guard.socket().write(new byte[] {(byte) serve(request.get())});
      }
    } catch (IOException _) {
      // From now on, every connection fails.
    }
  }

  /** Returns an errno. guard_sockets.c describes the request. */
  private int serve(Frames.Frame request) {
    List<String> words = request.words();
    if (request.fds().isEmpty()) {
      return ENETUNREACH; // Berm is out of descriptors
    }
    try (Fd socket = request.fds().getFirst()) {
      int port = Integer.parseInt(words.get(2));
      boolean local = words.get(3).equals("-") || port == Reception.DNS_PORT;
      if (words.getFirst().equals("knock")) {
        report(port);
      } else if (port == 0 || (local && !isOpen(port))) {
        return ECONNREFUSED; // at once, since programs wait for a server by trying its port
      } else {
        InetSocketAddress meant =
            local
                ? loopback(port)
                : byName(InetAddress.getByAddress(HexFormat.of().parseHex(words.get(3))), port);
        reception.introduce(socket, words.get(1).equals("6"), meant);
      }
      return 0;
    } catch (IOException e) {
      return e instanceof Errno errno ? errno.number() : ENETUNREACH;
    }
  }

  private static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  private boolean isOpen(int port) {
    return port == Reception.DNS_PORT
        || port == Reception.PROXY_PORT
        || reception.rules().hostPorts().contains(port);
  }

  /** The host has a service there. The gateway refuses it too, and says how to allow it. */
  private void report(int port) throws IOException {
    if (!reception.rules().mayConnect(new Endpoint(HostName.LOCALHOST, port)).allowed()) {
      reception.connect(loopback(port)).close();
    }
  }

  /** A name in /etc/hosts never reaches the gateway's DNS, so it is found again by its address. */
  private InetSocketAddress byName(InetAddress address, int port) {
    byte[] bytes = address.getAddress();
    boolean standIn =
        address instanceof Inet4Address && bytes[0] == (byte) 198 && (bytes[1] & 0xfe) == 18;
    NetworkRules rules = reception.rules();
    if (!standIn && !rules.mayConnect(new Endpoint(HostName.of(address), port)).allowed()) {
      for (HostName name : namesOf(address)) {
        if (!name.isLocal() && rules.mayConnect(new Endpoint(name, port)).allowed()) {
          return InetSocketAddress.createUnresolved(name.toString(), port);
        }
      }
    }
    return new InetSocketAddress(address, port);
  }

  private static List<HostName> namesOf(InetAddress address) {
    List<HostName> names = new ArrayList<>();
    for (String line : OsText.split(Host.textOf(FilePath.of("/etc/hosts")), '\n')) {
      int comment = (line + "#").indexOf('#');
      List<String> words = OsText.split(line.substring(0, comment).replace('\t', ' '), ' ');
      try {
        if (words.size() > 1 && HostName.address(words.getFirst()).equals(address)) {
          for (String word : words.subList(1, words.size())) {
            names.add(HostName.parse(word));
          }
        }
      } catch (IllegalArgumentException _) {
        // No rule can allow what is not a name.
      }
    }
    return names;
  }
}
