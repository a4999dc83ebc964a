package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sockets of one connection through the gateway, and its place among those that may be open.
 */
final class Link {
  /** What is done with a connection, on a thread of its own. */
  interface Work {
    void perform(Link link) throws IOException;
  }

  private final Fd client;
  private final Consumer<Link> onClose;
  private volatile @Nullable Route route;
  private volatile @Nullable Fd server;
  private volatile boolean cut;

  /** Present once an inspector has the sockets. */
  private volatile @Nullable Runnable inspectorsCut;

  Link(Fd client, Consumer<Link> onClose) {
    this.client = client;
    this.onClose = onClose;
  }

  Fd client() {
    return client;
  }

  Fd server() {
    return requireNonNull(server);
  }

  /** Empty unless this leads out of the sandbox, and has been allowed to. */
  Optional<Route> route() {
    return Optional.ofNullable(route);
  }

  void follow(Route way) {
    route = way;
  }

  void attach(Fd socket) {
    server = socket;
  }

  synchronized void handOver(Inspector inspector, Inspector.Connection connection)
      throws IOException {
    if (cut) {
      throw new IOException("the connection has been cut");
    }
    inspectorsCut = inspector.take(connection, () -> onClose.accept(this));
  }

  boolean isCut() {
    return cut;
  }

  /** Resets both sides, from any thread. Whoever carries the connection then fails and ends it. */
  synchronized void cut() {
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
