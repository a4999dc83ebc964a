package dev.berm.backend.guest;

import dev.berm.core.os.Fd;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.network.LoopbackListener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins a guest, which has only its loopback, to the gateway. Besides the proxy, each allowed name
 * gets a loopback address of its own when it is looked up, for programs that know no proxy.
 */
final class PortForwarder {
  private static final InetAddress LOCALHOST = InetAddress.ofLiteral("127.0.0.1");
  private static final int MAX_FOR_NAMES = 512;
  private static final int MAX_LOOKUPS = 64;
  private static final int SENDER = 16;
  private static final byte STAND_IN = (byte) 198;

  private final Demultiplexer demultiplexer;
  private final Map<Integer, InetSocketAddress> listeners = new ConcurrentHashMap<>();
  private final SequencedMap<InetSocketAddress, Integer> forNames = new LinkedHashMap<>();
  private final Semaphore lookups = new Semaphore(MAX_LOOKUPS);
  private volatile @Nullable LoopbackListener listener;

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

  /** The guest says so only if it cannot listen, and before it answers any later request. */
  boolean listensAt(int port) {
    return listeners.containsValue(new InetSocketAddress(LOCALHOST, port));
  }

  void closed(int number) {
    listeners.remove(number);
  }

  private int listen(byte[] inside, InetSocketAddress meant) {
    int number = demultiplexer.newNumbers(1);
    listeners.put(number, meant);
    demultiplexer.wire().send(number, MuxFraming.Type.LISTEN, encode(inside, meant.getPort()));
    return number;
  }

  private static byte[] encode(byte[] address, int port) {
    return ByteBuffer.allocate(6).put(address).putChar((char) port).array();
  }

  /** For a published port. */
  Fd connect(int port) throws IOException {
    Fd.Pair ends = ScmRights.socketPair();
    try {
      ends.first().setNonBlocking();
      MuxStream stream =
          demultiplexer.open(demultiplexer.newNumbers(1), MuxStream.Kind.CONNECTION, ends.second());
      demultiplexer
          .wire()
          .send(stream.number(), MuxFraming.Type.CONNECT, encode(LOCALHOST.getAddress(), port));
      stream.start();
      return ends.first();
    } catch (IOException e) {
      ends.close();
      throw e;
    }
  }

  void take(MuxFraming.Packet packet) throws IOException {
    LoopbackListener gateway = listener;
    if (gateway == null || (packet.type() == MuxFraming.Type.ACCEPTED && packet.lane() >= 0)) {
      throw new IOException("the guest has opened a lane that is not its to open");
    }
    if (packet.type() == MuxFraming.Type.ACCEPTED) {
      accept(gateway, packet.lane(), listeners.get(packet.number()));
    } else if (packet.content().length > SENDER && lookups.tryAcquire()) {
      demultiplexer.spawn(() -> lookUp(gateway, packet));
    }
  }

  private void accept(LoopbackListener gateway, int number, @Nullable InetSocketAddress meant)
      throws IOException {
    Fd connection;
    try {
      if (meant == null) {
        throw new IOException("that listener has just been closed");
      }
      connection = gateway.connect(meant);
    } catch (IOException _) {
      // A lane that ends at once, since this thread may not send.
      Fd.Pair dead = ScmRights.socketPair();
      dead.first().close();
      connection = dead.second();
    }
    demultiplexer.open(number, MuxStream.Kind.CONNECTION, connection).start();
  }

  private void lookUp(LoopbackListener gateway, MuxFraming.Packet query) {
    byte[] content = query.content();
    int length = content.length - SENDER;
    try (Fd server = gateway.connect(new InetSocketAddress(LOCALHOST, LoopbackListener.DNS_PORT))) {
      server.write(
          ByteBuffer.allocate(2 + length)
              .putChar((char) length)
              .put(content, SENDER, length)
              .array());
      Sockets.endOutput(server);
      byte[] answer = server.readUpTo(1024);
      if (answer.length > 2) {
        moveToLoopback(answer, gateway);
        ByteBuffer reply =
            ByteBuffer.allocate(SENDER + answer.length - 2)
                .put(content, 0, SENDER)
                .put(answer, 2, answer.length - 2);
        demultiplexer.wire().send(query.lane(), MuxFraming.Type.LOOKUP, reply.array());
      }
    } catch (IOException _) {
      // As with any lost packet, the client asks again.
    } finally {
      lookups.release();
    }
  }

  /** The gateway's answers have at most one record, and its address comes last. */
  private synchronized void moveToLoopback(byte[] answer, LoopbackListener gateway)
      throws IOException {
    int at = answer.length - 4;
    if (ByteBuffer.wrap(answer).getChar(2 + 6) == 0 || answer[at] != STAND_IN) {
      return;
    }
    InetAddress standIn = InetAddress.getByAddress(Arrays.copyOfRange(answer, at, at + 4));
    answer[at] = 127;
    for (int port : gateway.namedPorts()) {
      InetSocketAddress meant = new InetSocketAddress(standIn, port);
      Integer known = forNames.get(meant);
      forNames.putLast(
          meant,
          known != null && listeners.containsKey(known)
              ? known
              : listen(Arrays.copyOfRange(answer, at, at + 4), meant));
    }
    while (forNames.size() > MAX_FOR_NAMES) {
      int oldest = forNames.pollFirstEntry().getValue();
      listeners.remove(oldest);
      demultiplexer.wire().send(oldest, MuxFraming.Type.CLOSE);
    }
  }
}
