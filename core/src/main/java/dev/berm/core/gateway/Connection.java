package dev.berm.core.gateway;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The two sockets of one connection through the gateway. It closes them when its handler ends. */
public final class Connection {
  private final Fd client;
  private final Consumer<Connection> onClose;
  private volatile @Nullable Route route;
  private volatile @Nullable Fd server;
  private volatile boolean wasReset;

  /** Set once an inspector owns the sockets. */
  private volatile @Nullable Runnable resetByInspector;

  Connection(Fd client, Consumer<Connection> onClose) {
    this.client = client;
    this.onClose = onClose;
  }

  public Fd client() {
    return client;
  }

  public Fd server() {
    return requireNonNull(server);
  }

  public synchronized void setServer(Fd socket) {
    server = socket;
    if (wasReset) {
      Sockets.sever(socket); // a Unix client's queued bytes are still readable after the reset
    }
  }

  /** Empty unless this is an allowed outbound connection that has not been reset. */
  Optional<Route> route() {
    return wasReset ? Optional.empty() : Optional.ofNullable(route);
  }

  void setRoute(Route allowed) {
    route = allowed;
  }

  synchronized void handOver(Inspector inspector, Inspector.Handover sockets) throws IOException {
    if (wasReset) {
      throw new IOException("the connection has been reset");
    }
    resetByInspector = inspector.take(sockets, () -> onClose.accept(this));
  }

  /**
   * Resets both sides, from any thread. The handler's next read or write then fails. Returns false
   * for a repeat.
   */
  synchronized boolean reset() {
    boolean first = !wasReset;
    wasReset = true;
    if (resetByInspector != null) {
      resetByInspector.run();
    } else {
      Stream.concat(Stream.ofNullable(server), Stream.of(client)).forEach(Sockets::sever);
    }
    return first;
  }

  void serve(Gateway gateway, Listener.Stream listener) {
    Consumer<Fd> ending = Sockets::abort;
    try {
      listener.handler().serve(gateway, this, listener.destination().of(gateway, client));
      ending = Fd::close;
    } catch (IOException | BermException _) {
      // Ends with RST: neither side may take a refusal or a broken stream for a clean end.
    } finally {
      if (resetByInspector == null) {
        ending.accept(client);
        if (server != null) {
          ending.accept(server);
        }
        onClose.accept(this);
      }
    }
  }
}
