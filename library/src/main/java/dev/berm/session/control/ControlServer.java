package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RunLog;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.ApprovalAnswer;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.LiveRuleEditor;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.UnixSockets;
import dev.berm.policy.LiveGrant;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A run's end of its control socket, the only way into a live run from another process. */
public final class ControlServer implements AutoCloseable {
  private static final int REQUEST_MILLIS = 60_000;

  /**
   * Serves the requests of {@code berm exec}, {@code down} and {@code attach}, and owns their
   * descriptors.
   */
  public interface CommandHandler {
    void serve(ControlConnection client, MessageFraming.Frame request) throws IOException;
  }

  private final FilePath path;
  private final AuditLog log;
  private final LiveGrants grants;
  private final GrantRequests requests;
  private final Runnable stop;
  private final Diagnostics diagnostics;
  private final CompletableFuture<Boolean> listening = new CompletableFuture<>();
  private final ReadWriteLock clients = new ReentrantReadWriteLock();
  private @Nullable Fd listener;
  private volatile @Nullable CommandHandler commands;
  private volatile boolean closed;

  private ControlServer(
      FilePath path,
      AuditLog log,
      LiveGrants grants,
      GrantRequests requests,
      Runnable stop,
      Diagnostics diagnostics) {
    this.path = path;
    this.log = log;
    this.grants = grants;
    this.requests = requests;
    this.stop = stop;
    this.diagnostics = diagnostics;
  }

  /** Opens the socket on another thread, so that the command starts meanwhile. Stop may block. */
  public static ControlServer start(
      HostEnvironment host,
      AuditLog log,
      Supplier<LiveRuleEditor> editor,
      LiveGrants grants,
      GrantRequests requests,
      Runnable stop,
      Diagnostics diagnostics) {
    FilePath path = ControlConnection.socketOf(RunLog.of(host, log.id()));
    ControlServer server = new ControlServer(path, log, grants, requests, stop, diagnostics);
    Thread.ofPlatform().daemon().start(() -> server.listen(editor));
    return server;
  }

  /** Returns the socket's path once it is listening. */
  public FilePath awaitSocket() throws IOException {
    if (!listening.join()) {
      throw new IOException("the run has no control socket");
    }
    return path;
  }

  /** Until this is called, the run can only be steered. */
  public void acceptCommands(CommandHandler handler) {
    commands = handler;
  }

  private void listen(Supplier<LiveRuleEditor> editors) {
    try {
      LiveRuleEditor editor = editors.get();
      Fd socket = open();
      listening.complete(socket != null);
      if (socket != null) {
        ThreadFactory daemons = Thread.ofPlatform().daemon().factory();
        accept(socket, editor, Executors.newCachedThreadPool(daemons));
      }
    } catch (IOException e) {
      diagnostics.report(
          "cannot listen at %s: %s; berm ask, allow and deny will not reach this run"
              .formatted(path, BermException.reason(e)));
    } finally {
      listening.complete(false);
    }
  }

  private synchronized @Nullable Fd open() throws IOException {
    listener = closed ? null : UnixSockets.listen(path);
    return listener;
  }

  /** The thread that accepts a client also serves it: waking another would delay each exec. */
  private void accept(Fd socket, LiveRuleEditor editor, ExecutorService threads) {
    Optional<Fd> client = Optional.empty();
    while (client.isEmpty() && !closed) {
      try {
        Sockets.awaitClient(socket);
        client = Sockets.acceptBlocking(socket);
      } catch (IOException e) {
        LockSupport.parkNanos(10_000_000); // EMFILE, until a connection ends
      }
    }
    if (client.isEmpty()) {
      threads.shutdown();
      synchronized (this) { // close() may still be using the descriptor
        socket.close();
      }
      return;
    }
    clients.readLock().lock();
    try (ControlConnection connection = new ControlConnection(client.get())) {
      threads.execute(() -> accept(socket, editor, threads));
      serve(connection, editor);
    } finally {
      clients.readLock().unlock();
    }
  }

  private void serve(ControlConnection client, LiveRuleEditor editor) {
    try {
      PeerCheck.requireOwner(client.socket());
      client.send("hello", ControlConnection.VERSION);
      MessageFraming.Frame request = client.receive(REQUEST_MILLIS);
      CommandHandler handler = commands;
      if (handler != null
          && List.of("terminal", "start", "down", "attach").contains(request.words().getFirst())) {
        handler.serve(client, request);
      } else {
        request.fds().forEach(Fd::close);
        steer(client, request.words(), editor);
      }
    } catch (BermException e) {
      client.refuse(e);
    } catch (IOException e) {
      client.refuse(new BermException("take the request", e, "try again"));
    }
  }

  private void steer(ControlConnection client, List<String> request, LiveRuleEditor editor)
      throws IOException {
    String name = request.getFirst();
    switch (name) {
      case "questions" -> {
        for (ApprovalRequest one : editor.questions()) {
          client.send("row", one.number(), one.to(), one.connections(), one.secondsLeft());
        }
      }
      case "answer" -> {
        ApprovalAnswer answer = ApprovalAnswer.parse(request.getLast());
        Endpoint to = editor.answer(ControlConnection.number(request, 1), answer);
        client.send("row", to, answer == ApprovalAnswer.ALWAYS ? editor.savedIn() : "");
      }
      case "requests" -> {
        for (PendingRequest one : requests.list()) {
          client.send("row", one.number(), one.grant().flag(), one.grant().value(), one.reason());
        }
      }
      case "reply" ->
          requests
              .answer(ControlConnection.number(request, 1), request.getLast().equals("yes"))
              .forEach(line -> client.send("row", line));
      case "allow", "deny" -> {
        // A NUL splits a pattern into words. Joined again, it is refused like any bad pattern.
        String pattern = String.join("\0", request.subList(1, request.size()));
        LiveRuleEditor.Effect effect =
            name.equals("allow") ? editor.allow(pattern) : editor.deny(pattern);
        RequestedGrant hosts = new RequestedGrant(RequestedGrant.HOST, pattern);
        requests.rulesChanged(List.of(hosts), name.equals("allow"));
        client.send("row", effect.settled(), effect.closed());
      }
      case "grant", "revoke" -> {
        List<LiveGrant> named = grantsIn(request);
        List<String> notes = name.equals("grant") ? grants.allow(named) : grants.deny(named);
        requests.rulesChanged(
            named.stream().map(RequestedGrant::of).toList(), name.equals("grant"));
        notes.forEach(note -> client.send("row", note));
      }
      case "why" -> {
        LiveGrant asked = grantsIn(request).stream().findFirst().orElseThrow(IOException::new);
        grants
            .decide(FilePath.of(asked.value()), asked.kind() == LiveGrant.Kind.WRITE)
            .ifPresent(decision -> {
              RuleSource rule = decision.rule();
              client.send(
                  "row",
                  decision.allowed(),
                  decision.remedy().isPresent(),
                  rule.text(),
                  rule.layer().name(),
                  rule.source());
            });
      }
      case "stop" -> log.record("change", Json.object("action", "stop"));
      default ->
          throw new BermException(
              "this run knows no request \"" + name + "\"; use the Berm that started it");
    }
    client.send("exit", 0, 0);
    if (name.equals("stop")) {
      stop.run();
    }
  }

  /** After the request's name, each grant is a flag and a value. */
  private static List<LiveGrant> grantsIn(List<String> request) throws IOException {
    if (request.size() % 2 == 0) {
      throw new IOException("a grant lacks its value");
    }
    List<LiveGrant> grants = new ArrayList<>();
    for (int i = 1; i < request.size(); i += 2) {
      grants.add(new LiveGrant(LiveGrant.Kind.of(request.get(i)), request.get(i + 1)));
    }
    return grants;
  }

  /** Waits a moment until the last clients have been told how their commands ended. */
  public void awaitClients() {
    try {
      if (commands != null && clients.writeLock().tryLock(2, TimeUnit.SECONDS)) {
        clients.writeLock().unlock();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Clients that are connected already are still served. */
  @Override
  public synchronized void close() {
    closed = true;
    if (listener != null) {
      Sockets.end(listener); // wakes the accepting thread, which closes it
      try {
        NoFollowDirs.remove(path);
      } catch (IOException e) {
        diagnostics.report(
            "cannot remove " + path + ": " + BermException.reason(e) + "; delete it");
      }
    }
  }
}
