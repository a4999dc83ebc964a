package dev.berm.network.inspect;

import static dev.berm.network.inspect.HttpInspector.HTTP_1;
import static dev.berm.network.inspect.HttpInspector.HTTP_2;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.rules.HostName;
import io.netty.buffer.Unpooled;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.List;

/**
 * Sets up TLS and HTTP on the two channels of one connection, on their event loop.
 *
 * @param opening what has already been read from the client
 */
@SuppressWarnings({"FutureReturnValueIgnored", "ArrayRecordComponent"})
record Interception(
    SocketChannel client, SocketChannel server, RequestFilter filter, byte[] opening) {
  void startPlain() {
    startHttp(new String(opening, 0, 4, US_ASCII).equals("PRI "));
  }

  /** The server goes first, so that the client gets the protocol that the server chooses. */
  void startTls(SslHandler towardsServer, TlsHandlers tls, HostName host, List<String> offered) {
    server.pipeline().addLast(towardsServer);
    towardsServer
        .handshakeFuture()
        .addListener(result -> {
          if (!result.isSuccess()) {
            // The client's handshake goes on, so that its request can be answered with the reason.
            filter.serverFailed(result.cause());
          }
          boolean http2 =
              result.isSuccess()
                  ? HTTP_2.equals(towardsServer.applicationProtocol())
                  : offered.equals(List.of(HTTP_2));
          try {
            client.pipeline().addLast(tls.towardsClient(host, http2 ? HTTP_2 : HTTP_1));
            startHttp(http2);
          } catch (IOException | BermException e) {
            filter.failed("Berm cannot make a certificate for it: " + e.getMessage());
            client.close();
            server.close();
          }
        });
    if (!server.isActive()) {
      server.close(); // fails the handshake, which an inactive channel would never start
    }
  }

  private void startHttp(boolean http2) {
    // EPOLLRDHUP is delivered even while reading is off, and so before there was a handler for it.
    if (!client.isActive()
        || client.isInputShutdown()
        || !(server.isActive() || filter.hasServerFailed())) {
      reset();
      return;
    }
    if (http2) {
      Http2Streams.join(client, server, filter);
    } else {
      HttpRelay.overHttp1(client, server, filter);
    }
    server.config().setAutoRead(true);
    client.config().setAutoRead(true);
    client.pipeline().fireChannelRead(Unpooled.wrappedBuffer(opening)).fireChannelReadComplete();
  }

  /** Closes beneath the pipeline, which would first send its buffers and TLS's close_notify. */
  void reset() {
    for (SocketChannel channel : List.of(server, client)) {
      if (channel.isOpen()) {
        channel.config().setSoLinger(0);
        channel.unsafe().close(channel.voidPromise());
      }
    }
  }
}
