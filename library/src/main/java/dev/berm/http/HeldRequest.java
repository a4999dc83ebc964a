package dev.berm.http;

import dev.berm.network.Notice;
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
final class HeldRequest {
  private final HttpRequest head;
  private final Handling handling;
  private final LastHttpContent body;
  private boolean whole;

  HeldRequest(HttpRequest head, Handling handling, ByteBufAllocator allocator) {
    this.head = head;
    this.handling = handling;
    this.whole = handling.bodyLimit() == 0 || head instanceof LastHttpContent;
    // Direct, since the limit on direct memory bounds what all connections hold together.
    this.body =
        new DefaultLastHttpContent(whole ? Unpooled.EMPTY_BUFFER : allocator.directBuffer());
  }

  boolean needsBody() {
    return !whole;
  }

  /** Takes the next part of the body, and returns false if that is now too long. */
  boolean gather(HttpContent part) {
    try {
      if (body.content().readableBytes() + part.content().readableBytes() > handling.bodyLimit()) {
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

  CompletableFuture<Optional<Notice>> prepare() {
    return handling.prepare(body.content());
  }

  /**
   * What is to be sent on. The last of it ends the request, unless more is to come from the client.
   */
  List<Object> messages() {
    return handling.bodyLimit() == 0 || head instanceof LastHttpContent
        ? List.of(head)
        : List.of(head, body);
  }

  void discard() {
    ReferenceCountUtil.release(head);
    body.release();
  }
}
