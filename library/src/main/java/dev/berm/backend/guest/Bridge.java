package dev.berm.backend.guest;

import dev.berm.sys.Fd;
import dev.berm.text.OsText;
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
final class Bridge {
  private static final int MAX_LANES = 8192;
  private static final int MAX_VARIABLES = 1024;

  private final Wire wire;
  private final Ports ports = new Ports(this);
  private final Map<Integer, Line> lines = new ConcurrentHashMap<>();
  private final Map<Integer, Lane> lanes = new ConcurrentHashMap<>();
  private final Map<String, String> variables = new ConcurrentHashMap<>();
  private final AtomicInteger next = new AtomicInteger(Line.LANES);
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          Thread.ofPlatform().daemon().name("berm-bridge").stackSize(512 << 10).factory());

  /** It plays the first process on {@code channel}, and owns both descriptors. */
  Bridge(Fd socket, Fd channel) {
    this.wire = new Wire(socket);
    lines.put(0, new Line(this, 0, channel));
  }

  void start() {
    lines.values().forEach(Line::start);
    spawn(this::read);
  }

  Wire wire() {
    return wire;
  }

  Ports ports() {
    return ports;
  }

  Map<String, String> variables() {
    return new HashMap<>(variables);
  }

  void spawn(Runnable work) {
    threads.execute(work);
  }

  /** The guest's own numbers are negative. */
  int newNumbers(int count) {
    return next.getAndUpdate(first -> first + count > 0 ? first + count : Line.LANES);
  }

  /** Closes the descriptor if it fails. */
  Lane open(int number, Lane.Kind kind, Fd fd) throws IOException {
    Lane lane = new Lane(this, number, kind, fd);
    if (lanes.size() >= MAX_LANES || lanes.putIfAbsent(number, lane) != null) {
      fd.close();
      throw new IOException("the guest has too many streams and connections");
    }
    if (ended.isDone()) {
      lane.finish(true);
    }
    return lane;
  }

  void openWarden(Fd channel) {
    int number = newNumbers(Line.LANES);
    Line line = new Line(this, number, channel);
    lines.put(number, line);
    wire.send(number, Wire.Type.WARDEN);
    line.start();
    if (ended.isDone()) {
      line.finish();
    }
  }

  Optional<Lane> lane(int number) {
    return Optional.ofNullable(lanes.get(number));
  }

  void forget(int number) {
    lines.remove(number);
    lanes.remove(number);
  }

  private void read() {
    boolean tidy = false;
    try {
      for (Wire.Packet packet = wire.receive();
          packet.lane() != 0 || packet.type() != Wire.Type.CLOSE;
          packet = wire.receive()) {
        take(packet);
      }
      tidy = true;
    } catch (IOException _) {
      wire.hangUp();
    } finally {
      ended.complete(tidy);
      lanes.values().forEach(lane -> lane.finish(false));
      lines.values().forEach(Line::finish);
      wire.close();
    }
  }

  private void take(Wire.Packet packet) throws IOException {
    Line line = lines.get(packet.lane());
    Lane lane = lanes.get(packet.lane());
    if (packet.type() == Wire.Type.VARIABLE) {
      String[] parts = OsText.decode(packet.content()).split("=", 2);
      if (parts.length == 2 && variables.size() < MAX_VARIABLES) {
        variables.put(parts[0], parts[1]);
      }
    } else if (packet.type() == Wire.Type.ACCEPTED || packet.type() == Wire.Type.LOOKUP) {
      ports.take(packet);
    } else if (line != null) {
      line.take(packet);
    } else if (lane != null) {
      lane.take(packet);
    } else if (packet.type() == Wire.Type.CLOSE) {
      ports.closed(packet.lane());
    }
  }

  /** Tells the guest to exit at once. */
  void abandon() {
    wire.endOutput();
  }

  /** Whether the guest has said that nothing runs in it any more. */
  boolean hasEndedTidily() {
    return ended.getNow(false);
  }

  /** Call it once the guest is gone. */
  void close() {
    wire.hangUp();
    ended.join();
  }
}
