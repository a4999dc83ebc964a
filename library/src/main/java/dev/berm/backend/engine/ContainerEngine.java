package dev.berm.backend.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.Listeners;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Threads;
import dev.berm.os.UnixSockets;
import dev.berm.state.Json;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The container engine beside one sandbox. It starts when a command connects, and again at the next
 * connection if it has ended.
 *
 * <p>Commands connect to one socket, and Berm relays the bytes to a second, which the engine has at
 * the same path. A direct connection would carry descriptors, through which the engine could write
 * past the gate.
 */
public final class ContainerEngine implements AutoCloseable {
  private static final int POLLRDHUP = 0x2000;

  /** The engine ends a moment before the init that kills it. */
  private static final int INIT_EXIT_MILLIS = 500;

  private static final int REQUEST_MILLIS = 1000;

  private record Run(RunningSandbox sandbox, Plan plan, AuditLog log, Diagnostics diagnostics) {}

  /** Not a lambda, which no start-up cache would have linked. */
  private final class Relay implements Listener.Handler {
    @Override
    public void serve(Gateway gateway, Connection connection, Endpoint to) throws IOException {
      relay(connection);
    }
  }

  private final SandboxSpec spec;
  private final SubordinateIds ids;
  private final Namespaces space;
  private final CgroupLimiter limiter;
  private final PodmanSettings podman;
  private final RunFolder folder;
  private @Nullable Run run;
  private @Nullable Fd listener;
  private @Nullable Thread activator;
  private @Nullable EngineStore store;
  private boolean closed;

  /** Takes namespaces that were started {@link SubordinateIds#withIds with the ids}. */
  public ContainerEngine(
      SandboxSpec spec, EnginePrerequisites needs, Namespaces space, CgroupLimiter limiter) {
    this.spec = spec;
    this.ids = needs.ids();
    this.space = space;
    this.limiter = limiter;
    FilePath inside = FilePath.of("/.berm/engine");
    podman =
        new PodmanSettings(
            needs.podman(),
            inside.child("store"),
            inside.child("run"),
            inside.child("docker.sock"));
    folder = new RunFolder(spec.project());
  }

  /**
   * Loads the classes that a run needs before its command starts, for a thread that has time.
   * Unless the start-up cache has them, the first one opens the jar, which takes 10 ms or more.
   */
  public static void preload() {
    SubordinateIds.find();
    for (Class<?> type :
        List.of(
            EnginePrerequisites.class,
            MissingPrerequisites.class,
            ContainerEngine.class,
            PodmanSettings.class,
            EngineInstance.class)) {
      var _ = type.getNestMembers(); // loads them
    }
  }

  /** Listens for commands, and adds that socket, the file server and the engine's mount points. */
  public Plan addTo(Plan plan, Listeners listeners) {
    FilePath path = folder.path().child("commands.sock");
    try {
      listeners.add(new Listener.Stream(UnixSockets.listen(path), Endpoint.NO_PORT, new Relay()));
    } catch (Errno e) {
      throw new BermException("make the socket " + path, e, "set XDG_STATE_HOME to a local disk");
    }
    String reason = "the sandbox has a container engine";
    FilePath server = spec.host().program().getFirst().child(EngineInstance.FILE_SERVER.name());
    List<Mount> mounts =
        List.of(
            Mount.own(Mount.Kind.SOCKET, podman.socket(), path, reason),
            Mount.own(Mount.Kind.OWN_FILE, EngineInstance.FILE_SERVER, server, reason),
            Mount.own(Mount.Kind.EMPTY_DIR, podman.store(), "", reason),
            Mount.own(Mount.Kind.EMPTY_DIR, podman.run(), "", reason));
    return podman.addTo(plan.plus(mounts, Map.of()));
  }

  /** Takes the plan as commands get it. */
  public synchronized void serve(
      RunningSandbox sandbox, Plan plan, AuditLog log, Diagnostics diagnostics) {
    run = new Run(sandbox, plan, log, diagnostics);
  }

  private void relay(Connection connection) throws IOException {
    listenOnce();
    connection.setServer(connect());
    connection.server().setNonBlocking();
    new ExitCodeRepair(this::connect).relay(connection.client(), connection.server());
  }

  private Fd connect() throws IOException {
    return UnixSockets.connect(newSocket(), engineSocket());
  }

  private FilePath engineSocket() {
    return folder.path().child("engine.sock");
  }

  /** Through a socket of Berm's own network namespace, SIOCGIFCONF would list its addresses. */
  private Fd newSocket() throws IOException {
    return space.socket(UnixSockets.UNIX, Sockets.STREAM | Fd.CLOEXEC, 0);
  }

  private synchronized void listenOnce() throws IOException {
    Run current = run;
    if (current == null || closed) {
      throw new IOException("the sandbox is not running");
    }
    if (listener == null) {
      Fd socket = UnixSockets.listen(newSocket(), engineSocket());
      listener = socket;
      NoFollowDirs.setMode(engineSocket(), 0666); // for a container of any user that mounts it
      activator =
          Thread.ofPlatform().daemon().name("berm-engine").start(() -> activate(socket, current));
    }
  }

  /** Runs the engine whenever a connection waits, until the listener is shut down. */
  private void activate(Fd socket, Run current) {
    String reported = "";
    try {
      int[] events = {Poll.READ | POLLRDHUP};
      while (Poll.many(List.of(socket), events, Poll.FOREVER)[0] == Poll.READ) {
        String cause = runEngine(socket, current);
        if (Poll.one(space.init().frames().socket(), Poll.HANG_UP, INIT_EXIT_MILLIS)) {
          current.log.record("engine", Json.object("action", "end"));
          break;
        }
        current.log.record("engine", Json.object("action", "end", "error", cause));
        if (!cause.equals(reported)) {
          current.diagnostics.report(cause);
          reported = cause;
        }
        refuseWaiting(socket, cause);
      }
    } catch (Errno | BermException _) {
      // Connections are refused from here on. A log that has failed says so when the run ends.
    } finally {
      Sockets.end(socket);
    }
  }

  /** Returns why it has ended. */
  private String runEngine(Fd socket, Run current) {
    current.log.record("engine", Json.object("action", "start", "program", podman.podman()));
    try {
      if (store == null) {
        store =
            EngineStore.take(
                spec.host(), spec.project(), ids.storeKind(), current.diagnostics::report);
      }
      try (EngineInstance engine =
          new EngineInstance(spec.host(), space, limiter, current.sandbox, current.diagnostics)) {
        return engine.run(ids, store.data(), engineSocket(), socket, podman, current.plan);
      }
    } catch (IOException e) {
      return EngineInstance.cannotStart(e);
    } catch (BermException e) {
      return e.getMessage();
    }
  }

  /** Answers as the Docker API does, so that each client prints the cause. */
  private static void refuseWaiting(Fd socket, String cause) throws Errno {
    byte[] body = Json.write(Json.object("message", "berm: " + cause)).getBytes(UTF_8);
    String head =
        "HTTP/1.1 500 Internal Server Error\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: "
            + body.length
            + "\r\n\r\n";
    socket.setNonBlocking(); // the engine has shared this flag
    // All are taken first, so that a client's second try gets a new engine.
    List<Fd> waiting = new ArrayList<>();
    for (Optional<Fd> next = Sockets.accept(socket);
        next.isPresent();
        next = Sockets.accept(socket)) {
      waiting.add(next.get());
    }
    long deadline = System.nanoTime() + REQUEST_MILLIS * 1_000_000L;
    for (Fd client : waiting) {
      try (client) {
        // Closing a socket with unread bytes would reset it.
        Poll.one(client, Poll.READ, (int) Math.max(0, (deadline - System.nanoTime()) / 1_000_000));
        client.readNow(new byte[1 << 16], 0, 1 << 16);
        client.write(head.getBytes(UTF_8));
        client.write(body);
      } catch (Errno _) {
        // The client has left.
      }
    }
  }

  /** Ends the sandbox too, since that is what ends every container. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    if (listener != null) {
      space.init().hangUp();
      Sockets.end(listener);
      if (activator != null) {
        Threads.awaitEnd(activator);
      }
      listener.close();
    }
    if (store != null) {
      store.close();
    }
    folder.close();
  }
}
