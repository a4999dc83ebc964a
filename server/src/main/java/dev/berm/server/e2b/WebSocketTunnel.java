package dev.berm.server.e2b;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.io.AbstractConnection;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;

/** Carries a WebSocket's bytes, once the far end has agreed to one. */
final class WebSocketTunnel extends AbstractConnection implements Connection.UpgradeTo {
  private static final long IDLE_MILLIS = 3_600_000;

  private final CompletableFuture<Boolean> opened = new CompletableFuture<>();
  private byte[] early = new byte[0];

  private WebSocketTunnel(EndPoint client, Executor executor) {
    super(client, executor);
  }

  /** Returns once either end has closed. */
  static void between(Exchange exchange, Upstream upstream, ByteBuffer fromUpstream)
      throws IOException {
    EndPoint client = exchange.request.getConnectionMetaData().getConnection().getEndPoint();
    WebSocketTunnel tunnel =
        new WebSocketTunnel(client, exchange.request.getComponents().getExecutor());
    exchange.request.setAttribute(HttpStream.UPGRADE_CONNECTION_ATTRIBUTE, tunnel);
    exchange.finish();
    try (client) {
      if (tunnel.opened.completeOnTimeout(false, 1, TimeUnit.MINUTES).join()) {
        client.setIdleTimeout(IDLE_MILLIS);
        CompletableFuture<Void> down =
            CompletableFuture.runAsync(
                () -> tunnel.toClient(upstream, fromUpstream),
                work -> Thread.ofPlatform().daemon().start(work));
        tunnel.fromClient(upstream);
        upstream.shutdown();
        down.join();
      }
    }
  }

  private void toClient(Upstream upstream, ByteBuffer first) {
    byte[] bytes = new byte[1 << 16];
    ByteBuffer piece = first;
    try (EndPoint client = getEndPoint()) {
      do {
        try (Blocker.Callback written = Blocker.callback()) {
          client.write(written, piece);
          written.block();
        }
        piece = ByteBuffer.wrap(bytes, 0, upstream.read(bytes, Upstream.NO_TIMEOUT));
      } while (piece.hasRemaining());
    } catch (IOException _) {
      // Closing the client ends the other direction too.
    }
  }

  private void fromClient(Upstream upstream) {
    ByteBuffer piece = BufferUtil.allocate(1 << 16);
    try {
      upstream.write(early);
      for (int count; (count = getEndPoint().fill(piece)) >= 0; BufferUtil.clear(piece)) {
        upstream.write(BufferUtil.toArray(piece));
        if (count == 0) {
          try (Blocker.Callback readable = Blocker.callback()) {
            getEndPoint().fillInterested(readable);
            readable.block();
          }
        }
      }
    } catch (IOException _) {
      // One end has gone.
    }
  }

  @Override
  public void onUpgradeTo(ByteBuffer received) {
    early = BufferUtil.toArray(received);
  }

  @Override
  public void onOpen() {
    super.onOpen();
    opened.complete(true);
  }

  @Override
  public void onFillable() {} // fromClient waits on its own thread
}
