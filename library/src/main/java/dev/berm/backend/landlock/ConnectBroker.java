package dev.berm.backend.landlock;

import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import dev.berm.network.LoopbackListener;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * Connects the sockets that the broker process passes here to the gateway, until that process
 * exits.
 */
record ConnectBroker(MessageFraming broker, LoopbackListener listener) implements Runnable {
  private static final int MAX_REQUEST = 96;
  private static final int ENETUNREACH = 101;
  private static final int ECONNREFUSED = 111;

  @Override
  public void run() {
    try (broker) {
      for (Optional<MessageFraming.Frame> request = broker.receive(MAX_REQUEST);
          request.isPresent();
          request = broker.receive(MAX_REQUEST)) {
        broker.socket().write(new byte[] {(byte) serve(request.get())});
      }
    } catch (IOException _) {
      // From now on, every connection fails.
    }
  }

  /** Returns an errno. broker/sockets.c describes the request. */
  private int serve(MessageFraming.Frame request) {
    List<String> words = request.words();
    if (request.fds().isEmpty()) {
      return ENETUNREACH; // Berm is out of descriptors
    }
    try (Fd socket = request.fds().getFirst()) {
      int port = Integer.parseInt(words.get(2));
      boolean local = words.get(3).equals("-") || port == LoopbackListener.DNS_PORT;
      if (words.getFirst().equals("refused")) {
        report(port);
      } else if (port == 0 || (local && !isOpen(port))) {
        return ECONNREFUSED; // at once, since programs wait for a server by trying its port
      } else {
        InetSocketAddress meant =
            local
                ? loopback(port)
                : byName(InetAddress.getByAddress(HexFormat.of().parseHex(words.get(3))), port);
        listener.connect(socket, words.get(1).equals("6"), meant);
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
    return port == LoopbackListener.DNS_PORT
        || port == LoopbackListener.PROXY_PORT
        || listener.rules().hostPorts().contains(port);
  }

  /** The host has a service there. The gateway refuses it too, and says how to allow it. */
  private void report(int port) throws IOException {
    if (!listener.rules().mayConnect(new Endpoint(HostName.LOCALHOST, port)).allowed()) {
      listener.connect(loopback(port)).close();
    }
  }

  /** A name in /etc/hosts never reaches the gateway's DNS, so it is found again by its address. */
  private InetSocketAddress byName(InetAddress address, int port) {
    byte[] bytes = address.getAddress();
    boolean fakeIp =
        address instanceof Inet4Address && bytes[0] == (byte) 198 && (bytes[1] & 0xfe) == 18;
    NetworkRules rules = listener.rules();
    if (!fakeIp && !rules.mayConnect(new Endpoint(HostName.of(address), port)).allowed()) {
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
    for (String line : OsText.split(OsText.ofFile(FilePath.of("/etc/hosts")), '\n')) {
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
