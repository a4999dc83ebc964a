package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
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
  private final Runnable onClose;
  private @Nullable Fd server;
  private boolean handedOver;

  Link(Fd client, Runnable onClose) {
    this.client = client;
    this.onClose = onClose;
  }

  Fd client() {
    return client;
  }

  Fd server() {
    return requireNonNull(server);
  }

  void attach(Fd socket) {
    server = socket;
  }

  void handOver(Inspector inspector, Inspector.Connection connection) throws IOException {
    inspector.take(connection, onClose);
    handedOver = true;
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
      if (!handedOver) {
        Stream.concat(Stream.of(client), Stream.ofNullable(server)).forEach(ending);
        onClose.run();
      }
    }
  }
}
