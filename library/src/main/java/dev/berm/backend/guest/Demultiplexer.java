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

/** Reads a guest's packets, and passes each to its channel, its stream or the port forwarder. */
final class Demultiplexer {
  private static final int MAX_STREAMS = 8192;
  private static final int MAX_VARIABLES = 1024;

  final MuxFraming framing;
  final PortForwarder forwarder = new PortForwarder(this);
  private final Map<Integer, ControlChannelProxy> channels = new ConcurrentHashMap<>();
  private final Map<Integer, MuxStream> streams = new ConcurrentHashMap<>();
  private final Map<String, String> variables = new ConcurrentHashMap<>();
  private final AtomicInteger next = new AtomicInteger(ControlChannelProxy.NUMBERS);
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          Thread.ofPlatform().daemon().name("berm-mux").stackSize(512 << 10).factory());

  /** Answers in place of init on {@code channel}, and owns both descriptors. */
  Demultiplexer(Fd socket, Fd channel) {
    this.framing = new MuxFraming(socket);
    channels.put(0, new ControlChannelProxy(this, 0, channel));
  }

  void start() {
    channels.values().forEach(ControlChannelProxy::start);
    spawn(this::read);
  }

  Map<String, String> variables() {
    return new HashMap<>(variables);
  }

  void spawn(Runnable work) {
    threads.execute(work);
  }

  /** Allocates stream numbers, which are positive. Those that the guest allocates are negative. */
  int newNumbers(int count) {
    return next.getAndUpdate(
        first -> first + count > 0 ? first + count : ControlChannelProxy.NUMBERS);
  }

  /** Closes the descriptor if it fails. */
  MuxStream open(int number, MuxStream.Kind kind, Fd fd) throws IOException {
    MuxStream stream = new MuxStream(this, number, kind, fd);
    if (streams.size() >= MAX_STREAMS || streams.putIfAbsent(number, stream) != null) {
      fd.close();
      throw new IOException("the guest has too many streams and connections");
    }
    if (ended.isDone()) {
      stream.finish(true);
    }
    return stream;
  }

  void openReaper(Fd channel) {
    int number = newNumbers(ControlChannelProxy.NUMBERS);
    ControlChannelProxy proxy = new ControlChannelProxy(this, number, channel);
    channels.put(number, proxy);
    framing.send(number, MuxFraming.Type.REAPER);
    proxy.start();
    if (ended.isDone()) {
      proxy.finish();
    }
  }

  Optional<MuxStream> stream(int number) {
    return Optional.ofNullable(streams.get(number));
  }

  void forget(int number) {
    channels.remove(number);
    streams.remove(number);
  }

  private void read() {
    boolean clean = false;
    try {
      for (MuxFraming.Packet packet = framing.receive();
          packet.stream() != 0 || packet.type() != MuxFraming.Type.CLOSE;
          packet = framing.receive()) {
        dispatch(packet);
      }
      clean = true;
    } catch (IOException _) {
      framing.hangUp();
    } finally {
      ended.complete(clean);
      streams.values().forEach(stream -> stream.finish(false));
      channels.values().forEach(ControlChannelProxy::finish);
      framing.close();
    }
  }

  private void dispatch(MuxFraming.Packet packet) throws IOException {
    ControlChannelProxy proxy = channels.get(packet.stream());
    MuxStream stream = streams.get(packet.stream());
    if (packet.type() == MuxFraming.Type.VARIABLE) {
      String[] parts = OsText.decode(packet.content()).split("=", 2);
      if (parts.length == 2 && variables.size() < MAX_VARIABLES) {
        variables.put(parts[0], parts[1]);
      }
    } else if (packet.type() == MuxFraming.Type.ACCEPTED
        || packet.type() == MuxFraming.Type.LOOKUP) {
      forwarder.receive(packet);
    } else if (proxy != null) {
      proxy.receive(packet);
    } else if (stream != null) {
      stream.receive(packet);
    } else if (packet.type() == MuxFraming.Type.CLOSE) {
      forwarder.closed(packet.stream());
    }
  }

  /** Tells the guest to exit at once. */
  void abandon() {
    framing.endOutput();
  }

  /** Whether the guest has said that nothing runs in it any more. */
  boolean hasEndedCleanly() {
    return ended.getNow(false);
  }

  /** Call it once the guest is gone. */
  void close() {
    framing.hangUp();
    ended.join();
  }
}
