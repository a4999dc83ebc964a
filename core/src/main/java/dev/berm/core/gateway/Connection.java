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

/**
 * The sockets of one connection through the gateway, and its place among those that may be open.
 */
public final class Connection {
  /** What is done with a connection, on a thread of its own. */
  interface Work {
    void perform(Connection link) throws IOException;
  }

  private final Fd client;
  private final Consumer<Connection> onClose;
  private volatile @Nullable Route route;
  private volatile @Nullable Fd server;
  private volatile boolean cut;

  /** Present once an inspector has the sockets. */
  private volatile @Nullable Runnable inspectorsCut;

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

  /** Empty unless this leads out of the sandbox, and has been allowed to. */
  public Optional<Route> route() {
    return Optional.ofNullable(route);
  }

  void follow(Route way) {
    route = way;
  }

  public void attach(Fd socket) {
    server = socket;
  }

  synchronized void handOver(Inspector inspector, Inspector.Connection connection)
      throws IOException {
    if (cut) {
      throw new IOException("the connection has been cut");
    }
    inspectorsCut = inspector.take(connection, () -> onClose.accept(this));
  }

  public boolean isCut() {
    return cut;
  }

  /** Resets both sides, from any thread. Whoever carries the connection then fails and ends it. */
  public synchronized void cut() {
    cut = true;
    Runnable theirs = inspectorsCut;
    if (theirs != null) {
      theirs.run();
    } else {
      Stream.concat(Stream.ofNullable(server), Stream.of(client)).forEach(Sockets::sever);
    }
  }

  void run(Work work) {
    // On a failure, a reset: neither side may take a refusal or a broken stream for a clean end.
    Consumer<Fd> ending = Sockets::abort;
    try {
      work.perform(this);
      ending = Fd::close;
    } catch (IOException | BermException e) {
      ending = Sockets::abort;
    } finally {
      if (inspectorsCut == null) {
        Stream.concat(Stream.of(client), Stream.ofNullable(server)).forEach(ending);
        onClose.accept(this);
      }
    }
  }
}
