package dev.berm.control;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.audit.AuditLog;
import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.network.Answer;
import dev.berm.network.Question;
import dev.berm.network.Steering;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import dev.berm.sys.UnixSockets;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A run's end of its control socket. It is set up on its own thread, beside the command's start.
 */
public final class ControlServer implements AutoCloseable {
  private static final int REQUEST_MILLIS = 10_000;

  private record Listener(Fd socket, FilePath path) {}

  private final Host host;
  private final Supplier<Steering> means;
  private final AuditLog log;
  private final Runnable stop;
  private final Consumer<String> warn;
  private @Nullable Listener listener;
  private volatile boolean closed;

  private ControlServer(
      Host host, Supplier<Steering> means, AuditLog log, Runnable stop, Consumer<String> warn) {
    this.host = host;
    this.means = means;
    this.log = log;
    this.stop = stop;
    this.warn = warn;
  }

  /** The action that stops the run may take its time. */
  public static ControlServer start(
      Host host, AuditLog log, Supplier<Steering> steering, Runnable stop, Consumer<String> warn) {
    ControlServer server = new ControlServer(host, steering, log, stop, warn);
    Thread.ofPlatform().daemon().start(server::listen);
    return server;
  }

  private void listen() {
    FilePath path = Wire.socketOf(PastRun.of(host, log.id()));
    Steering steering = means.get();
    try {
      Fd socket = open(path);
      if (socket != null) {
        while (!closed) {
          acceptFrom(socket, steering);
        }
        release(socket);
      }
    } catch (IOException e) {
      warn.accept(
          "cannot listen at "
              + path
              + ": "
              + BermException.reason(e)
              + "; berm ask, allow and deny will not reach this run");
    }
  }

  private synchronized @Nullable Fd open(FilePath path) throws IOException {
    if (closed) {
      return null;
    }
    listener = new Listener(UnixSockets.listen(path), path);
    return listener.socket;
  }

  /** Waits until {@link #close} has finished with the descriptor. */
  private synchronized void release(Fd socket) {
    socket.close();
  }

  private void acceptFrom(Fd socket, Steering steering) {
    try {
      Sockets.awaitClient(socket);
      Sockets.accept(socket)
          .ifPresent(
              client -> Thread.ofPlatform().daemon().start(() -> converse(client, steering)));
    } catch (IOException e) {
      LockSupport.parkNanos(10_000_000); // out of descriptors, until a connection ends
    }
  }

  private void converse(Fd client, Steering steering) {
    try (Wire wire = new Wire(client)) {
      try {
        Caller.requireOwner(client);
        wire.send(Map.of());
        serve(wire.receive(REQUEST_MILLIS), wire, steering);
      } catch (BermException e) {
        wire.send(Json.object("error", e.getMessage()));
      } catch (IOException e) {
        wire.send(Json.object("error", "the request cannot be read: " + BermException.reason(e)));
      }
    } catch (IOException gone) {
      return; // nobody is left to tell
    }
  }

  private void serve(Map<String, Object> request, Wire wire, Steering steering) throws IOException {
    String name = Wire.text(request, "request");
    switch (name) {
      case "questions" ->
          wire.send(
              Json.object(
                  "questions", steering.questions().stream().map(Question::describe).toList()));
      case "answer" -> {
        Answer answer = Answer.parse(Wire.text(request, "answer"));
        Endpoint to = steering.answer(Wire.number(request, "question"), answer);
        wire.send(
            Json.object("to", to, "file", answer == Answer.ALWAYS ? steering.keptIn() : null));
      }
      case "allow", "deny" -> {
        String pattern = Wire.text(request, "pattern");
        Steering.Effect effect =
            name.equals("allow") ? steering.allow(pattern) : steering.deny(pattern);
        wire.send(Json.object("settled", effect.settled(), "closed", effect.closed()));
      }
      case "stop" -> {
        log.record("change", Json.object("action", "stop"));
        try {
          wire.send(Map.of());
        } finally {
          stop.run();
        }
      }
      default ->
          throw new BermException(
              "this run knows no request \"" + name + "\"; use the Berm that started it");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (listener != null) {
      FilePath path = listener.path;
      Sockets.end(listener.socket); // wakes the thread, which closes it
      try {
        ExactFiles.remove(path);
      } catch (IOException e) {
        warn.accept("cannot remove " + path + ": " + BermException.reason(e) + "; delete it");
      }
    }
  }
}
