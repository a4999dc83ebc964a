package dev.berm.network.inspect;

import dev.berm.core.gateway.ClientHello;
import dev.berm.core.gateway.Inspector;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.NetworkAudit;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.SecretStore;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Intercepts the connections to hosts with request rules or secrets. In the library, only this
 * package loads Netty.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class HttpInspector {
  static final String HTTP_1 = "http/1.1";
  static final String HTTP_2 = "h2";
  private static final int MAX_TOKEN_REQUESTS = 32;

  private final EffectivePolicy policy;
  private final SecretStore store;
  private final NetworkAudit audit;
  private final TlsHandlers tls;
  private final EventLoopGroup loops;
  private final Semaphore tokenRequests = new Semaphore(MAX_TOKEN_REQUESTS);

  HttpInspector(
      EffectivePolicy policy, SecretStore store, NetworkAudit audit, InterceptionContext context) {
    this.policy = policy;
    this.store = store;
    this.audit = audit;
    this.loops = NativeTransport.newEventLoops();
    this.tls = new TlsHandlers(context);
  }

  /** Loads ahead what the first connection needs. If this fails, that connection says why. */
  boolean warmUp() {
    try {
      return tls.asClient(List.of(HTTP_1)).isClient();
    } catch (IOException e) {
      return false;
    }
  }

  /** See {@link Inspector#take}. */
  Runnable take(Inspector.Handover connection, Runnable onClose) throws IOException {
    Endpoint to = connection.to();
    boolean encrypted = connection.hello().isPresent();
    List<String> offered =
        connection.hello().map(ClientHello::protocols).orElse(List.of()).stream()
            .filter(List.of(HTTP_1, HTTP_2)::contains)
            .distinct()
            .toList();
    Optional<SslHandler> outer =
        encrypted ? Optional.of(tls.towardsServer(to, offered)) : Optional.empty();
    GatewayHttpClient sender =
        new GatewayHttpClient(tls, loops, tokenRequests, to, connection.redial());
    RequestFilter filter = new RequestFilter(encrypted, policy, store, audit, sender);
    EventLoop loop = loops.next();
    SocketChannel client = NativeTransport.adopt(connection.client());
    SocketChannel server = NativeTransport.adopt(connection.server());
    client.config().setAllowHalfClosure(true).setAutoRead(false);
    server.config().setAutoRead(false);
    server.pipeline().addLast(new ByteCounter(audit.traffic(to)));
    Interception interception = new Interception(client, server, filter, connection.opening());
    loop.execute(() -> {
      loop.register(client);
      loop.register(server);
      client.closeFuture().addListener(_ -> server.closeFuture().addListener(_ -> onClose.run()));
      if (outer.isPresent()) {
        interception.startTls(outer.get(), tls, to.host(), offered);
      } else {
        interception.startPlain();
      }
    });
    return () -> loop.submit(interception::reset).awaitUninterruptibly();
  }

  /** Waits for the token requests under way, since a lost reply ends a login. */
  void finishLogins() {
    tokenRequests.acquireUninterruptibly(MAX_TOKEN_REQUESTS);
  }

  /** Ends the threads, and any connection that is left. */
  void release() {
    loops.shutdownGracefully(0, 1, TimeUnit.SECONDS);
  }
}
