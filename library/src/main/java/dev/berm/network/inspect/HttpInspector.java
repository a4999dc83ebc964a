package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.gateway.ClientHello;
import dev.berm.core.gateway.Inspector;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.NetworkAudit;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.SecretStore;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Opens the connections to hosts with request rules or secrets. In the library, only this package
 * loads Netty.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
public final class HttpInspector {
  static final String HTTP_1 = "http/1.1";
  static final String HTTP_2 = "h2";

  private final EffectivePolicy policy;
  private final SecretStore store;
  private final NetworkAudit audit;
  private final TlsHandlers tls;
  private final EventLoopGroup loops;
  private final GatewayHttpClient own;

  /**
   * It never listens. Netty takes a channel for HTTP/2's server side if its parent is one of these.
   */
  private final Channel listener;

  public HttpInspector(
      EffectivePolicy policy, SecretStore store, NetworkAudit audit, InterceptionContext context) {

    this.policy = policy;
    this.store = store;
    this.audit = audit;
    this.tls = new TlsHandlers(context);
    this.listener = new NioServerSocketChannel();
    int threads = Math.min(4, Runtime.getRuntime().availableProcessors());
    this.loops =
        new MultiThreadIoEventLoopGroup(
            threads, new DefaultThreadFactory("http", true), NioIoHandler.newFactory());
    this.own = new GatewayHttpClient(this.tls, loops);
  }

  /** Loads ahead what the first connection needs. If this fails, that connection says why. */
  public boolean warmUp() {
    try {
      return tls.asClient(List.of(HTTP_1)).isClient();
    } catch (IOException e) {
      return false;
    }
  }

  /** See {@link Inspector#take}. */
  public Runnable take(Inspector.Handover connection, Runnable onClose) throws IOException {
    Endpoint to = connection.to();
    boolean encrypted = connection.hello().isPresent();
    List<String> offered =
        connection.hello().map(ClientHello::protocols).orElse(List.of()).stream()
            .filter(List.of(HTTP_1, HTTP_2)::contains)
            .distinct()
            .toList();
    Optional<SslHandler> outer =
        encrypted ? Optional.of(tls.towardsServer(to, offered)) : Optional.empty();
    RequestFilter filter =
        new RequestFilter(to, encrypted, policy.requests(), store, audit, own.to(connection));
    EventLoop loop = loops.next();
    Channel client = channel(listener, connection.client());
    Channel server = channel(null, connection.server());
    client.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
    server.pipeline().addLast(new ByteCounter(audit.traffic(to)));
    loop.execute(() -> {
      loop.register(client);
      loop.register(server);
      client.closeFuture().addListener(_ -> server.closeFuture().addListener(_ -> onClose.run()));
      ByteBuf opening = Unpooled.wrappedBuffer(connection.opening());
      if (outer.isPresent()) {
        // The server goes first, so that the client gets the protocol that it would have got
        // directly.
        server.pipeline().addLast(outer.get());
        outer
            .get()
            .handshakeFuture()
            .addListener(result -> {
              if (!result.isSuccess()) {
                // The client's handshake goes on, so that its request can be answered with the
                // reason.
                filter.serverFailed(result.cause());
              }
              boolean two =
                  result.isSuccess()
                      ? HTTP_2.equals(outer.get().applicationProtocol())
                      : offered.equals(List.of(HTTP_2));
              try {
                client.pipeline().addLast(tls.towardsClient(to.host(), two ? HTTP_2 : HTTP_1));
                start(two, client, server, filter, opening);
              } catch (IOException | BermException e) {
                filter.failed("Berm cannot make a certificate for it: " + e.getMessage());
                client.close();
                server.close();
              }
            });
      } else {
        start(opening.toString(0, 4, US_ASCII).equals("PRI "), client, server, filter, opening);
      }
    });
    return () ->
        loop.submit(() -> List.of(server, client).forEach(HttpInspector::reset))
            .awaitUninterruptibly();
  }

  /** Waits for the token requests under way, since a lost reply ends a login. */
  public void finishLogins() {
    own.finish();
  }

  /** Ends the threads, and any connection that is left. */
  public void release() {
    listener.unsafe().closeForcibly();
    loops.shutdownGracefully(0, 1, TimeUnit.SECONDS);
  }

  /** Closes beneath the pipeline, which would send what it holds and then a clean end of TLS. */
  private static void reset(Channel channel) {
    if (channel.isOpen()) {
      channel.config().setOption(ChannelOption.SO_LINGER, 0);
      channel.unsafe().close(channel.voidPromise());
    }
  }

  private static Channel channel(@Nullable Channel parent, Fd socket) throws IOException {
    Channel channel = new NioSocketChannel(parent, Sockets.adopt(socket));
    channel.config().setAutoRead(false);
    return channel;
  }

  private static void start(
      boolean two, Channel client, Channel server, RequestFilter filter, ByteBuf opening) {
    if (two) {
      Http2Streams.join(client, server, filter);
    } else {
      HttpRelay.overHttp1(client, server, filter);
    }
    server.config().setAutoRead(true);
    client.config().setAutoRead(true);
    client.pipeline().fireChannelRead(opening).fireChannelReadComplete();
  }
}
