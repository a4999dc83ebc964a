package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.gateway.Inspector;
import dev.berm.core.rules.Endpoint;
import dev.berm.policy.secret.OAuthLogin;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContentDecompressor;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * Makes the gateway's own requests to one server, each on a connection that the sandbox cannot end.
 *
 * @param slots shared by all servers; each piece of work under way holds one
 */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
record GatewayHttpClient(
    TlsHandlers tls, EventLoopGroup loops, Semaphore slots, Endpoint to, Inspector.Redial redial) {
  private static final int LARGEST_REPLY = 256 << 10;
  private static final int TIMEOUT_SECONDS = 30;

  /** Runs blocking work off the event loop. */
  CompletableFuture<Optional<ErrorResponse>> offEventLoop(Supplier<Optional<ErrorResponse>> work) {
    if (!slots.tryAcquire()) {
      String reason = "too many requests that Berm must prepare are under way; try again";
      return CompletableFuture.completedFuture(Optional.of(ErrorResponse.failure(to, reason)));
    }
    return CompletableFuture.supplyAsync(work, task -> Thread.ofPlatform().daemon().start(task))
        .whenComplete((_, _) -> slots.release());
  }

  OAuthLogin.Reply send(FullHttpRequest request) throws IOException {
    CompletableFuture<OAuthLogin.Reply> reply = new CompletableFuture<>();
    SslHandler encryption = tls.towardsServer(to, List.of(HttpInspector.HTTP_1));
    Channel channel = NativeTransport.adopt(redial.open());
    if (!channel.isActive()) {
      reply.completeExceptionally(new IOException("the server hung up"));
    }
    channel
        .pipeline()
        .addLast(
            encryption,
            new HttpClientCodec(),
            new HttpContentDecompressor(LARGEST_REPLY),
            new HttpObjectAggregator(LARGEST_REPLY),
            receiver(reply));
    loops.register(channel).addListener(_ -> channel.writeAndFlush(request));
    try {
      return reply.orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).join();
    } catch (CompletionException e) {
      throw new IOException(
          e.getCause() instanceof TimeoutException
              ? "the server did not answer in " + TIMEOUT_SECONDS + " seconds"
              : e.getMessage(),
          e);
    } finally {
      channel.close();
    }
  }

  private static ChannelHandler receiver(CompletableFuture<OAuthLogin.Reply> reply) {
    return new SimpleChannelInboundHandler<FullHttpResponse>() {
      @Override
      protected void channelRead0(ChannelHandlerContext context, FullHttpResponse whole) {
        reply.complete(
            new OAuthLogin.Reply(whole.status().code(), whole.content().toString(UTF_8)));
      }

      @Override
      public void channelInactive(ChannelHandlerContext context) {
        reply.completeExceptionally(new IOException("the server hung up"));
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        reply.completeExceptionally(cause);
      }
    };
  }
}
