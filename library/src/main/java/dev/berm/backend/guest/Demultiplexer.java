package dev.berm.backend.guest;

import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Reads the wire, and hands each packet to its channel, its lane or the guest's ports. */
final class Demultiplexer {
  private static final int MAX_LANES = 8192;
  private static final int MAX_VARIABLES = 1024;

  private final MuxFraming framing;
  private final PortForwarder forwarder = new PortForwarder(this);
  private final Map<Integer, ControlChannelProxy> lines = new ConcurrentHashMap<>();
  private final Map<Integer, MuxStream> lanes = new ConcurrentHashMap<>();
  private final Map<String, String> variables = new ConcurrentHashMap<>();
  private final AtomicInteger next = new AtomicInteger(ControlChannelProxy.LANES);
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          Thread.ofPlatform().daemon().name("berm-bridge").stackSize(512 << 10).factory());

  /** It plays the first process on {@code channel}, and owns both descriptors. */
  Demultiplexer(Fd socket, Fd channel) {
    this.framing = new MuxFraming(socket);
    lines.put(0, new ControlChannelProxy(this, 0, channel));
  }

  void start() {
    lines.values().forEach(ControlChannelProxy::start);
    spawn(this::read);
  }

  MuxFraming wire() {
    return framing;
  }

  PortForwarder ports() {
    return forwarder;
  }

  Map<String, String> variables() {
    return new HashMap<>(variables);
  }

  void spawn(Runnable work) {
    threads.execute(work);
  }

  /** The guest's own numbers are negative. */
  int newNumbers(int count) {
    return next.getAndUpdate(
        first -> first + count > 0 ? first + count : ControlChannelProxy.LANES);
  }

  /** Closes the descriptor if it fails. */
  MuxStream open(int number, MuxStream.Kind kind, Fd fd) throws IOException {
    MuxStream stream = new MuxStream(this, number, kind, fd);
    if (lanes.size() >= MAX_LANES || lanes.putIfAbsent(number, stream) != null) {
      fd.close();
      throw new IOException("the guest has too many streams and connections");
    }
    if (ended.isDone()) {
      stream.finish(true);
    }
    return stream;
  }

  void openWarden(Fd channel) {
    int number = newNumbers(ControlChannelProxy.LANES);
    ControlChannelProxy proxy = new ControlChannelProxy(this, number, channel);
    lines.put(number, proxy);
    framing.send(number, MuxFraming.Type.WARDEN);
    proxy.start();
    if (ended.isDone()) {
      proxy.finish();
    }
  }

  Optional<MuxStream> lane(int number) {
    return Optional.ofNullable(lanes.get(number));
  }

  void forget(int number) {
    lines.remove(number);
    lanes.remove(number);
  }

  private void read() {
    boolean tidy = false;
    try {
      for (MuxFraming.Packet packet = framing.receive();
          packet.lane() != 0 || packet.type() != MuxFraming.Type.CLOSE;
          packet = framing.receive()) {
        take(packet);
      }
      tidy = true;
    } catch (IOException _) {
      framing.hangUp();
    } finally {
      ended.complete(tidy);
      lanes.values().forEach(stream -> stream.finish(false));
      lines.values().forEach(ControlChannelProxy::finish);
      framing.close();
    }
  }

  private void take(MuxFraming.Packet packet) throws IOException {
    ControlChannelProxy proxy = lines.get(packet.lane());
    MuxStream stream = lanes.get(packet.lane());
    if (packet.type() == MuxFraming.Type.VARIABLE) {
      String[] parts = OsText.decode(packet.content()).split("=", 2);
      if (parts.length == 2 && variables.size() < MAX_VARIABLES) {
        variables.put(parts[0], parts[1]);
      }
    } else if (packet.type() == MuxFraming.Type.ACCEPTED
        || packet.type() == MuxFraming.Type.LOOKUP) {
      forwarder.take(packet);
    } else if (proxy != null) {
      proxy.take(packet);
    } else if (stream != null) {
      stream.take(packet);
    } else if (packet.type() == MuxFraming.Type.CLOSE) {
      forwarder.closed(packet.lane());
    }
  }

  /** Tells the guest to exit at once. */
  void abandon() {
    framing.endOutput();
  }

  /** Whether the guest has said that nothing runs in it any more. */
  boolean hasEndedTidily() {
    return ended.getNow(false);
  }

  /** Call it once the guest is gone. */
  void close() {
    framing.hangUp();
    ended.join();
  }
}
