package dev.berm.network.inspect;

import dev.berm.core.gateway.ErrorResponse;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A request that waits for the rest of its body, or for a secret, before it can go on. */
final class BufferedRequest {
  private final HttpRequest head;
  private final RequestVerdict verdict;
  private final LastHttpContent body;
  private boolean whole;

  BufferedRequest(HttpRequest head, RequestVerdict verdict, ByteBufAllocator allocator) {
    this.head = head;
    this.verdict = verdict;
    this.whole = verdict.bodyLimit() == 0 || head instanceof LastHttpContent;
    // Direct, since the limit on direct memory bounds what all connections buffer together.
    this.body =
        new DefaultLastHttpContent(whole ? Unpooled.EMPTY_BUFFER : allocator.directBuffer());
  }

  boolean needsBody() {
    return !whole;
  }

  /** Takes the next part of the body, and returns false if that is now too long. */
  boolean gather(HttpContent part) {
    try {
      if (body.content().readableBytes() + part.content().readableBytes() > verdict.bodyLimit()) {
        return false;
      }
      body.content().writeBytes(part.content());
      if (part instanceof LastHttpContent end) {
        body.trailingHeaders().set(end.trailingHeaders());
        whole = true;
      }
      return true;
    } finally {
      part.release();
    }
  }

  CompletableFuture<Optional<ErrorResponse>> prepare() {
    return verdict.prepare(body.content());
  }

  /** The head, and the body if it was buffered. */
  List<Object> messages() {
    return verdict.bodyLimit() == 0 || head instanceof LastHttpContent
        ? List.of(head)
        : List.of(head, body);
  }

  void discard() {
    ReferenceCountUtil.release(head);
    body.release();
  }
}
