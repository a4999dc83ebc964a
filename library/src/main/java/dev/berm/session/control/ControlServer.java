package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RunLog;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.UnixSockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.ApprovalAnswer;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.LiveRuleEditor;
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A run's end of its control socket. It is set up on its own thread, beside the command's start.
 */
public final class ControlServer implements AutoCloseable {
  private static final int REQUEST_MILLIS = 10_000;

  private record Listener(Fd socket, FilePath path) {}

  private final HostEnvironment host;
  private final Supplier<LiveRuleEditor> means;
  private final AuditLog log;
  private final Runnable stop;
  private final Diagnostics diagnostics;
  private @Nullable Listener listener;
  private volatile boolean closed;

  private ControlServer(
      HostEnvironment host,
      Supplier<LiveRuleEditor> means,
      AuditLog log,
      Runnable stop,
      Diagnostics diagnostics) {
    this.host = host;
    this.means = means;
    this.log = log;
    this.stop = stop;
    this.diagnostics = diagnostics;
  }

  /** The action that stops the run may take its time. */
  public static ControlServer start(
      HostEnvironment host,
      AuditLog log,
      Supplier<LiveRuleEditor> steering,
      Runnable stop,
      Diagnostics diagnostics) {
    ControlServer server = new ControlServer(host, steering, log, stop, diagnostics);
    Thread.ofPlatform().daemon().start(server::listen);
    return server;
  }

  private void listen() {
    FilePath path = ControlConnection.socketOf(RunLog.of(host, log.id()));
    LiveRuleEditor editor = means.get();
    try {
      Fd socket = open(path);
      if (socket != null) {
        while (!closed) {
          acceptFrom(socket, editor);
        }
        release(socket);
      }
    } catch (IOException e) {
      diagnostics.report(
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

  private void acceptFrom(Fd socket, LiveRuleEditor editor) {
    try {
      Sockets.awaitClient(socket);
      Sockets.accept(socket)
          .ifPresent(client -> Thread.ofPlatform().daemon().start(() -> converse(client, editor)));
    } catch (IOException e) {
      LockSupport.parkNanos(10_000_000); // out of descriptors, until a connection ends
    }
  }

  private void converse(Fd client, LiveRuleEditor editor) {
    try (ControlConnection connection = new ControlConnection(client)) {
      try {
        PeerCheck.requireOwner(client);
        connection.send(Map.of());
        serve(connection.receive(REQUEST_MILLIS), connection, editor);
      } catch (BermException e) {
        connection.send(Json.object("error", e.getMessage()));
      } catch (IOException e) {
        connection.send(
            Json.object("error", "the request cannot be read: " + BermException.reason(e)));
      }
    } catch (IOException gone) {
      return; // nobody is left to tell
    }
  }

  private void serve(
      Map<String, Object> request, ControlConnection connection, LiveRuleEditor editor)
      throws IOException {
    String name = ControlConnection.text(request, "request");
    switch (name) {
      case "questions" ->
          connection.send(
              Json.object(
                  "questions",
                  editor.questions().stream().map(ApprovalRequest::describe).toList()));
      case "answer" -> {
        ApprovalAnswer answer = ApprovalAnswer.parse(ControlConnection.text(request, "answer"));
        Endpoint to = editor.answer(ControlConnection.number(request, "question"), answer);
        connection.send(
            Json.object(
                "to", to, "file", answer == ApprovalAnswer.ALWAYS ? editor.keptIn() : null));
      }
      case "allow", "deny" -> {
        String pattern = ControlConnection.text(request, "pattern");
        LiveRuleEditor.Effect effect =
            name.equals("allow") ? editor.allow(pattern) : editor.deny(pattern);
        connection.send(Json.object("settled", effect.settled(), "closed", effect.closed()));
      }
      case "stop" -> {
        log.record("change", Json.object("action", "stop"));
        try {
          connection.send(Map.of());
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
        NoFollowFiles.remove(path);
      } catch (IOException e) {
        diagnostics.report(
            "cannot remove " + path + ": " + BermException.reason(e) + "; delete it");
      }
    }
  }
}
