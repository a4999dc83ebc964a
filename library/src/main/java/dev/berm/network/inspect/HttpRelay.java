package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.os.Quantity;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Relays requests from a client to a server and replies back, over an HTTP/1 connection or one
 * HTTP/2 stream. One exchange is under way at a time, and neither side is read while the other
 * cannot take more. Both channels are on one thread.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class HttpRelay {
  private static final Object END_OF_INPUT = new Object();

  private final Channel client;
  private final Channel server;
  private final RequestFilter filter;
  private final Deque<Object> waiting = new ArrayDeque<>();
  private final PendingReplies replies;
  private @Nullable RequestVerdict verdict;
  private @Nullable BufferedRequest buffered;
  private HttpMethod method = HttpMethod.GET;
  private boolean mustClose;
  private boolean sending;
  private boolean awaitingReply;
  private boolean interim;
  private boolean upgradeAsked;
  private boolean upgrading;
  private boolean tunnel;
  private boolean inputEnded;
  private boolean closing;
  private ChannelFuture lastReply;
  private ChannelFuture lastRequest;

  private HttpRelay(Channel client, Channel server, RequestFilter filter) {
    this.client = client;
    this.server = server;
    this.filter = filter;
    this.replies =
        new PendingReplies(
            filter.hasSecrets()
                ? Optional.of(new ReplyScrubber(filter::newScrubber, this::answersHead))
                : Optional.empty());
    this.lastReply = client.newSucceededFuture();
    this.lastRequest = server.newSucceededFuture();
  }

  static void overHttp1(Channel client, Channel server, RequestFilter filter) {
    HttpRelay relay = new HttpRelay(client, server, filter);
    Http1Codecs.add(client, server, relay::answersHead);
    relay.listen();
  }

  static void overStreams(Channel client, Channel server, RequestFilter filter) {
    client.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(true));
    if (!filter.hasServerFailed()) {
      server.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(false));
    }
    new HttpRelay(client, server, filter).listen();
  }

  private void listen() {
    client.pipeline().addLast(new RelayHandler(this));
    if (!filter.hasServerFailed()) {
      server.pipeline().addLast(new RelayHandler(this));
    }
  }

  private boolean answersHead() {
    return method.equals(HttpMethod.HEAD);
  }

  static boolean isWebSocket(HttpHeaders headers) {
    List<String> protocols = headers.getAll(HttpHeaderNames.UPGRADE);
    return protocols.size() == 1 && protocols.getFirst().equalsIgnoreCase("websocket");
  }

  void read(Channel from, Object message) {
    if (from.equals(client)) {
      waiting.add(message);
      processRequests();
    } else {
      replies.add(message);
      deliver();
    }
  }

  void inputEnded(Channel of) {
    if (of.equals(client)) {
      read(client, END_OF_INPUT);
    } else {
      server.close();
    }
    flushAndThrottle();
  }

  /** May be called more than once for a channel. */
  void gone(Channel channel, boolean cleanly) {
    if (channel.equals(client)) {
      closing = true;
      processRequests();
      ChannelClosers.finish(
          server, cleanly && !awaitingReply ? lastRequest : server.newSucceededFuture());
    } else {
      read(server, (Runnable) () -> serverGone(cleanly));
    }
  }

  /** A pipelined request waits for the reply before it. */
  private void processRequests() {
    while (!waiting.isEmpty() && (closing || mayProceed(waiting.getFirst()))) {
      Object message = waiting.removeFirst();
      if (closing) {
        ReferenceCountUtil.release(message);
      } else if (message.equals(END_OF_INPUT)) {
        endInput();
      } else {
        forward(message);
      }
    }
  }

  private boolean mayProceed(Object message) {
    return buffered != null
        ? buffered.needsBody()
        : !awaitingReply || !(message instanceof HttpRequest);
  }

  /** For when a batch of messages has been read, or a channel has filled up or drained. */
  void flushAndThrottle() {
    deliver();
    server.flush();
    client.flush();
    boolean room = client.isWritable() && (server.isWritable() || !server.isActive());
    client.config().setAutoRead(closing || (waiting.isEmpty() && room));
    server.config().setAutoRead(client.isWritable() && replies.isEmpty());
  }

  private void forward(Object message) {
    if (message instanceof HttpRequest request) {
      begin(request);
    } else if (message instanceof HttpContent content && content.decoderResult().isFailure()) {
      content.release();
      abort(); // the server must not take what it has for a whole request
    } else if (buffered != null && message instanceof HttpContent content) {
      gather(buffered, content);
    } else {
      send(message);
    }
  }

  private void begin(HttpRequest request) {
    method = request.method();
    verdict = filter.check(request);
    sending = false;
    awaitingReply = true;
    upgradeAsked = isWebSocket(request.headers());
    buffered = new BufferedRequest(request, verdict, client.alloc());
    if (buffered.needsBody() && HttpUtil.is100ContinueExpected(request)) {
      HttpUtil.set100ContinueExpected(request, false);
      lastReply =
          client.write(
              new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
    }
    mustClose = !HttpUtil.isKeepAlive(request) || HttpUtil.is100ContinueExpected(request);
    if (!buffered.needsBody()) {
      prepare(buffered);
    }
  }

  private void gather(BufferedRequest request, HttpContent part) {
    if (!request.gather(part)) {
      String limit = Quantity.formatSize(requireNonNull(verdict).bodyLimit());
      String reason = "Berm must hold this body whole, and it is over " + limit;
      sendOrAnswer(request, Optional.of(filter.refusal(413, method.name(), "", reason)));
    } else if (!request.needsBody()) {
      prepare(request);
    }
  }

  private void prepare(BufferedRequest request) {
    CompletableFuture<Optional<ErrorResponse>> ready =
        request
            .prepare()
            .exceptionally(fault ->
                Optional.of(
                    filter.failed("Berm cannot prepare the request: " + fault.getMessage())));
    if (ready.isDone()) {
      sendOrAnswer(request, ready.join());
    } else {
      ready.thenAcceptAsync(
          response -> {
            sendOrAnswer(request, response);
            processRequests();
            flushAndThrottle();
          },
          client.eventLoop());
    }
  }

  private void sendOrAnswer(BufferedRequest request, Optional<ErrorResponse> response) {
    buffered = null;
    if (closing) {
      request.discard();
    } else if (response.isPresent()) {
      request.discard();
      awaitingReply = false;
      // After a 403 the body is dropped and the connection goes on, if a body is sure to come.
      int status = response.get().status();
      answer(response.get(), mustClose || (status != 403 && status != 200));
    } else {
      sending = true;
      request.messages().forEach(this::send);
    }
  }

  private void send(Object message) {
    if (sending || (tunnel && message instanceof ByteBuf)) {
      sending = !tunnel && !(message instanceof LastHttpContent);
      lastRequest = server.write(message);
    } else {
      ReferenceCountUtil.release(message);
    }
  }

  private void answer(ErrorResponse response, boolean thenClose) {
    ByteBuf body = Unpooled.copiedBuffer(response.text(), UTF_8);
    int length = body.readableBytes();
    FullHttpResponse reply =
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1,
            HttpResponseStatus.valueOf(response.status()),
            answersHead() ? body.clear() : body);
    boolean json = response.text().startsWith("{");
    String type = json ? "application/json" : "text/plain; charset=utf-8";
    reply.headers().set(HttpHeaderNames.CONTENT_TYPE, type);
    reply.headers().setInt(HttpHeaderNames.CONTENT_LENGTH, length);
    HttpUtil.setKeepAlive(reply, !thenClose);
    lastReply = client.writeAndFlush(reply);
    if (thenClose) {
      closing = true;
      ChannelClosers.finish(server, lastRequest);
      ChannelClosers.linger(client, lastReply);
    }
  }

  private void endInput() {
    inputEnded = true;
    if (buffered != null) {
      abort(); // its body is cut short
    } else if (awaitingReply || tunnel) {
      ChannelClosers.halfClose(server, lastRequest);
    } else {
      close();
    }
  }

  private void deliver() {
    try {
      while (!replies.isEmpty()
          && (!replies.isDecompressing() || client.isWritable())
          && !closing) {
        replies.next().forEach(this::toClient);
      }
    } catch (DecoderException e) {
      abort();
    }
    if (closing) {
      replies.discard();
      if (buffered != null && buffered.needsBody()) {
        sendOrAnswer(buffered, Optional.empty());
      }
    }
  }

  private void toClient(Object message) {
    if (message instanceof Runnable event) {
      event.run();
      return;
    }
    if (message instanceof ErrorResponse response) {
      answer(filter.failed(response.text()), true);
      return;
    }
    if (message instanceof HttpResponse head && head.decoderResult().isFailure()) {
      ReferenceCountUtil.release(message);
      answer(filter.failed("its reply is not valid HTTP, or its headers are too large"), true);
      return;
    }
    if (message instanceof HttpResponse head) {
      upgrading = head.status().code() == 101;
      interim = head.status().code() < 200 && !upgrading;
      if (verdict != null && buffered == null) {
        verdict.answered(head.status().code());
      }
    }
    boolean unexpected =
        !(awaitingReply || tunnel)
            || buffered != null
            || (message instanceof HttpResponse head
                && upgrading
                && !(upgradeAsked && isWebSocket(head.headers())));
    boolean broken = message instanceof HttpObject part && part.decoderResult().isFailure();
    if (closing || unexpected || broken) {
      ReferenceCountUtil.release(message);
      abort();
      return;
    }
    lastReply = client.write(message);
    if (message instanceof LastHttpContent && !interim) {
      replyEnded();
    }
  }

  private void replyEnded() {
    awaitingReply = false;
    if (upgrading) {
      tunnel = true;
      waiting.removeIf(HttpObject.class::isInstance); // sent too early to be either HTTP or frames
      Http1Codecs.switchToWebSocket(client, server, filter.hasSecrets());
    } else if (inputEnded) {
      close();
    }
    processRequests();
  }

  private void serverGone(boolean cleanly) {
    if (cleanly && !awaitingReply) {
      close();
    } else {
      abort();
    }
  }

  private void close() {
    if (!closing) {
      closing = true;
      ChannelClosers.finish(server, lastRequest);
      ChannelClosers.linger(client, lastReply);
    }
  }

  /** What has arrived is delivered, and then the client sees an error and not a clean end. */
  private void abort() {
    if (!closing) {
      closing = true;
      ChannelClosers.abort(server, server.newSucceededFuture());
      ChannelClosers.abort(client, lastReply);
    }
  }
}
