package dev.berm.backend.guest;

import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.network.LoopbackListener;
import dev.berm.network.SandboxLocalhost;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Connects a guest, which has only a loopback device, to the gateway. For programs that ignore the
 * proxy, each allowed name gets its own loopback address when it is looked up. A virtual machine
 * that runs containers redirects its connections to one port instead.
 */
final class PortForwarder implements SandboxLocalhost {
  private static final InetAddress LOCALHOST = InetAddress.ofLiteral("127.0.0.1");
  private static final int MAX_FAKE_IP_LISTENERS = 512;
  private static final int MAX_LOOKUPS = 64;
  private static final int ANSWER_MILLIS = 10_000;
  private static final int SOCKADDR_SIZE = 16;
  private static final byte FAKE_IP_PREFIX = (byte) 198;
  private static final byte LOOPBACK_PREFIX = 127;
  private static final InetSocketAddress REDIRECT =
      new InetSocketAddress(LOCALHOST, LoopbackListener.PROXY_PORT + 1);

  private final Demultiplexer demultiplexer;
  private final Map<Integer, InetSocketAddress> listeners = new ConcurrentHashMap<>();
  private final Map<Integer, Consumer<Fd>> unixListeners = new ConcurrentHashMap<>();
  private final SequencedMap<InetSocketAddress, Integer> fakeIpListeners = new LinkedHashMap<>();
  private final Semaphore lookups = new Semaphore(MAX_LOOKUPS);
  private volatile @Nullable LoopbackListener listener;
  private boolean redirects;

  PortForwarder(Demultiplexer demultiplexer) {
    this.demultiplexer = demultiplexer;
  }

  void open(LoopbackListener gateway, List<Integer> hostPorts) {
    listener = gateway;
    for (int port :
        Stream.concat(
                Stream.of(LoopbackListener.PROXY_PORT, LoopbackListener.DNS_PORT),
                hostPorts.stream())
            .toList()) {
      InetSocketAddress address = new InetSocketAddress(LOCALHOST, port);
      listen(address.getAddress().getAddress(), address);
    }
  }

  int openRedirectPort() {
    listen(LOCALHOST.getAddress(), REDIRECT);
    return REDIRECT.getPort();
  }

  /** Also frees the fake IPs' ports, at which a container could otherwise not be published. */
  synchronized void useRedirectPort() {
    redirects = true;
    closeFakeIpListeners(0);
  }

  /** The guest reports only a failure to listen, and does so before it answers a later request. */
  boolean listensAt(int port) {
    return listeners.containsValue(new InetSocketAddress(LOCALHOST, port));
  }

  void listen(FilePath socket, Consumer<Fd> handler) throws IOException {
    int number = demultiplexer.newNumbers(1);
    unixListeners.put(number, handler);
    demultiplexer.framing.send(number, MuxFraming.Type.LISTEN, OsText.encode(socket.toString()));
    awaitGuest();
    if (!unixListeners.containsKey(number)) {
      throw new IOException("no socket can be made there");
    }
  }

  void closed(int number) {
    unixListeners.remove(number);
    listeners.remove(number);
  }

  private int listen(byte[] inside, InetSocketAddress destination) {
    int number = demultiplexer.newNumbers(1);
    listeners.put(number, destination);
    demultiplexer.framing.send(
        number, MuxFraming.Type.LISTEN, encode(inside, destination.getPort()));
    return number;
  }

  private static byte[] encode(byte[] address, int port) {
    return ByteBuffer.allocate(6).put(address).putChar((char) port).array();
  }

  @Override
  public List<Listener> forward(int port) throws IOException {
    if (!listensAt(port)) {
      listen(LOCALHOST.getAddress(), new InetSocketAddress(LOCALHOST, port));
      awaitGuest();
      if (listensAt(port)) {
        return List.of();
      }
    }
    throw new IOException("it is in use there, or below 1024");
  }

  @Override
  public void stopForwarding(int port) {
    listeners.forEach((number, address) -> {
      if (address.equals(new InetSocketAddress(LOCALHOST, port))) {
        listeners.remove(number);
        demultiplexer.framing.send(number, MuxFraming.Type.CLOSE);
      }
    });
  }

  /** The guest takes packets in order, and a connection to port 0 ends at once. */
  private void awaitGuest() throws IOException {
    try (Fd refused = connect(0)) {
      if (!Poll.one(refused, Poll.READ, ANSWER_MILLIS)) {
        throw new Errno(Errno.ETIMEDOUT);
      }
    }
  }

  @Override
  public Fd connect(int port) throws IOException {
    return connect(encode(LOCALHOST.getAddress(), port), false);
  }

  Fd connect(byte[] address, boolean blocking) throws IOException {
    Fd.Pair ends = ScmRights.socketPair();
    try {
      if (!blocking) {
        ends.first().setNonBlocking();
      }
      MuxStream stream =
          demultiplexer.open(demultiplexer.newNumbers(1), MuxStream.Kind.CONNECTION, ends.second());
      demultiplexer.framing.send(stream.number(), MuxFraming.Type.CONNECT, address);
      stream.start();
      return ends.first();
    } catch (IOException e) {
      ends.close();
      throw e;
    }
  }

  void receive(MuxFraming.Packet packet) throws IOException {
    LoopbackListener gateway = listener;
    if (gateway == null || (packet.type() == MuxFraming.Type.ACCEPTED && packet.stream() >= 0)) {
      throw new IOException("the guest has opened a stream that it may not open");
    }
    if (packet.type() == MuxFraming.Type.ACCEPTED) {
      accept(gateway, packet.stream(), packet.content());
    } else if (packet.content().length > SOCKADDR_SIZE && lookups.tryAcquire()) {
      demultiplexer.spawn(() -> lookUp(gateway, packet));
    }
  }

  private static int listenerOf(byte[] accepted) throws IOException {
    if (accepted.length != 4 + SOCKADDR_SIZE) {
      throw new IOException("the guest has named no listener");
    }
    return ByteBuffer.wrap(accepted).order(ByteOrder.nativeOrder()).getInt();
  }

  private @Nullable InetSocketAddress destinationOf(byte[] accepted) throws IOException {
    InetSocketAddress listened = listeners.get(listenerOf(accepted));
    if (!REDIRECT.equals(listened)) {
      return listened;
    }
    byte[] ip = Arrays.copyOfRange(accepted, 8, 12);
    if (ip[0] == LOOPBACK_PREFIX) {
      ip[0] = FAKE_IP_PREFIX; // a twin from before the redirect
    }
    return new InetSocketAddress(
        InetAddress.getByAddress(ip), ByteBuffer.wrap(accepted).getChar(6));
  }

  private void accept(LoopbackListener gateway, int number, byte[] accepted) throws IOException {
    Consumer<Fd> handler = unixListeners.get(listenerOf(accepted));
    if (handler != null) {
      Fd.Pair ends = ScmRights.socketPair();
      demultiplexer.spawn(() -> handler.accept(ends.first()));
      demultiplexer.open(number, MuxStream.Kind.CONNECTION, ends.second()).start();
      return;
    }
    InetSocketAddress destination = destinationOf(accepted);
    Fd connection;
    try {
      if (destination == null) {
        throw new IOException("that listener has just been closed");
      }
      connection = gateway.connect(destination);
    } catch (IOException _) {
      // The receiving thread must not send CLOSE, so open a stream that ends at once.
      Fd.Pair dead = ScmRights.socketPair();
      dead.first().close();
      connection = dead.second();
    }
    demultiplexer.open(number, MuxStream.Kind.CONNECTION, connection).start();
  }

  private void lookUp(LoopbackListener gateway, MuxFraming.Packet query) {
    byte[] content = query.content();
    int length = content.length - SOCKADDR_SIZE;
    try (Fd server = gateway.connect(new InetSocketAddress(LOCALHOST, LoopbackListener.DNS_PORT))) {
      server.write(
          ByteBuffer.allocate(2 + length)
              .putChar((char) length)
              .put(content, SOCKADDR_SIZE, length)
              .array());
      Sockets.endOutput(server);
      byte[] answer = server.readUpTo(1024);
      if (answer.length > 2) {
        moveToLoopback(answer, gateway);
        ByteBuffer reply =
            ByteBuffer.allocate(SOCKADDR_SIZE + answer.length - 2)
                .put(content, 0, SOCKADDR_SIZE)
                .put(answer, 2, answer.length - 2);
        demultiplexer.framing.send(query.stream(), MuxFraming.Type.LOOKUP, reply.array());
      }
    } catch (IOException _) {
      // As with any lost packet, the client asks again.
    } finally {
      lookups.release();
    }
  }

  /**
   * Replaces a fake IP with its twin in 127.0.0.0/8, and listens there. The gateway's answers have
   * at most one record, whose address comes last.
   */
  private synchronized void moveToLoopback(byte[] answer, LoopbackListener gateway)
      throws IOException {
    int at = answer.length - 4;
    if (redirects || ByteBuffer.wrap(answer).getChar(2 + 6) == 0 || answer[at] != FAKE_IP_PREFIX) {
      return;
    }
    InetAddress fakeIp = InetAddress.getByAddress(Arrays.copyOfRange(answer, at, at + 4));
    answer[at] = LOOPBACK_PREFIX;
    for (int port : gateway.rules().namedPorts()) {
      InetSocketAddress destination = new InetSocketAddress(fakeIp, port);
      Integer known = fakeIpListeners.get(destination);
      fakeIpListeners.putLast(
          destination,
          known != null && listeners.containsKey(known)
              ? known
              : listen(Arrays.copyOfRange(answer, at, at + 4), destination));
    }
    closeFakeIpListeners(MAX_FAKE_IP_LISTENERS);
  }

  private void closeFakeIpListeners(int kept) {
    while (fakeIpListeners.size() > kept) {
      int oldest = fakeIpListeners.pollFirstEntry().getValue();
      listeners.remove(oldest);
      demultiplexer.framing.send(oldest, MuxFraming.Type.CLOSE);
    }
  }
}
