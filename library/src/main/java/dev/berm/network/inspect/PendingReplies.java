package dev.berm.network.inspect;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpContentDecompressor;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a server has sent and the client has yet to get. If the host has secrets, it comes out
 * decompressed and scrubbed. Gzip can grow a thousandfold, so it is decompressed only as it is
 * taken.
 */
final class PendingReplies {
  private static final int COMPRESSED_SLICE = 1 << 10;

  private final Optional<ReplyScrubber> scrubber;
  private final Deque<Object> waiting = new ArrayDeque<>();
  private @Nullable EmbeddedChannel decompressor;

  PendingReplies(Optional<ReplyScrubber> scrubber) {
    this.scrubber = scrubber;
  }

  /** Takes a message, or a Runnable that is to come out after those before it. */
  void add(Object message) {
    waiting.add(message);
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** Whether the next messages may be far larger than what was read for them. */
  boolean isDecompressing() {
    return decompressor != null;
  }

  /** The next messages, which may be none. A reply that cannot be read is a DecoderException. */
  List<Object> next() {
    Object message = waiting.removeFirst();
    if (scrubber.isEmpty() || message instanceof Runnable) {
      return List.of(message);
    }
    if (message instanceof HttpResponse head
        && !(head instanceof LastHttpContent)
        && head.headers().contains(HttpHeaderNames.CONTENT_ENCODING)) {
      decompressor = new EmbeddedChannel(new HttpContentDecompressor(0));
    }
    List<Object> out = new ArrayList<>(2);
    if (decompressor == null) {
      scrub(message, out);
      return out;
    }
    if (message instanceof HttpContent content
        && content.content().readableBytes() > COMPRESSED_SLICE) {
      waiting.addFirst(content);
      message = new DefaultHttpContent(content.content().readRetainedSlice(COMPRESSED_SLICE));
    }
    decompressor.writeInbound(message);
    for (Object part; (part = decompressor.readInbound()) != null; ) {
      scrub(part, out);
    }
    if (message instanceof LastHttpContent) {
      endDecompression();
    }
    return out;
  }

  private void scrub(Object message, List<Object> out) {
    try {
      scrubber.orElseThrow().decode(message, out);
    } finally {
      ReferenceCountUtil.release(message);
    }
  }

  private void endDecompression() {
    EmbeddedChannel ended = decompressor;
    decompressor = null;
    if (ended != null) {
      ended.finishAndReleaseAll();
    }
  }

  void discard() {
    waiting.forEach(ReferenceCountUtil::release);
    waiting.clear();
    try {
      endDecompression();
    } catch (DecoderException _) {
      // It has been reported once, and the buffers are free.
    }
  }
}
