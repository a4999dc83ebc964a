package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.policy.secret.Scrubber;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.ContinuationWebSocketFrame;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes secrets out of a server's headers, bodies, trailers and WebSocket frames. In place of a
 * reply that it cannot read, it passes on an {@link ErrorResponse}.
 */
final class ReplyScrubber {
  /** A body up to this length is gathered, so that its Content-Length can be corrected. */
  private static final int GATHERED = 64 << 10;

  private final Supplier<Scrubber> scrubbers;
  private final BooleanSupplier answersHead;
  private final ByteArrayOutputStream gathered = new ByteArrayOutputStream(0);
  private @Nullable HttpResponse pendingHead;
  private boolean keepLength;
  private boolean unreadable;

  private Scrubber scrubber;
  private byte[] scratch = new byte[0];

  ReplyScrubber(Supplier<Scrubber> scrubbers, BooleanSupplier answersHead) {
    this.scrubbers = scrubbers;
    this.scrubber = scrubbers.get();
    this.answersHead = answersHead;
  }

  /** Adds what may be passed on to the list. The caller keeps its reference to the message. */
  void decode(Object message, List<Object> out) {
    if (unreadable) {
      return;
    }
    if (message instanceof HttpObject part && part.decoderResult().isFailure()) {
      out.add(ReferenceCountUtil.retain(message)); // the relay passes none of it on
    } else if (message instanceof HttpResponse head) {
      head(head, out);
    } else if (message instanceof HttpContent content) {
      content(content, out);
    } else if (message instanceof WebSocketFrame frame) {
      out.add(frame(frame));
    } else {
      throw new DecoderException("bytes that cannot be scrubbed");
    }
  }

  private void head(HttpResponse head, List<Object> out) {
    scrubber = scrubbers.get();
    HttpHeaders headers = head.headers();
    scrub(headers);
    head.setStatus(
        new HttpResponseStatus(head.status().code(), scrubber.scrub(head.status().reasonPhrase())));
    int code = head.status().code();
    boolean bodiless =
        head instanceof FullHttpResponse
            || answersHead.getAsBoolean()
            || code < 200
            || code == 204
            || code == 304;
    unreadable =
        !bodiless
            && Stream.of(HttpHeaderNames.CONTENT_ENCODING, HttpHeaderNames.TRANSFER_ENCODING)
                .flatMap(name -> headers.getAll(name).stream())
                .anyMatch(coding ->
                    !coding.equalsIgnoreCase("identity") && !coding.equalsIgnoreCase("chunked"));
    long length = bodiless ? -1 : HttpUtil.getContentLength(head, -1L);
    keepLength = length > GATHERED;
    if (unreadable) {
      out.add(
          new ErrorResponse(
              502, "its reply is compressed in a way that Berm cannot search for secrets"));
    } else if (length > 0 && length <= GATHERED) {
      pendingHead = head;
    } else {
      if (head instanceof FullHttpResponse whole) { // of HTTP/2, and always without a body
        scrub(whole.trailingHeaders());
      }
      out.add(ReferenceCountUtil.retain(head));
    }
  }

  private void content(HttpContent content, List<Object> out) {
    boolean last = content instanceof LastHttpContent;
    if (!last && pendingHead == null && passes(content.content())) {
      out.add(content.retain());
      return;
    }
    byte[] clean = scrubber.feed(ByteBufUtil.getBytes(content.content()), last, keepLength);
    if (pendingHead != null) {
      gathered.writeBytes(clean);
      if (!last) {
        return;
      }
      clean = gathered.toByteArray();
      gathered.reset();
      HttpUtil.setContentLength(pendingHead, clean.length);
      out.add(pendingHead);
      pendingHead = null;
    }
    if (content instanceof LastHttpContent end) {
      LastHttpContent scrubbed = new DefaultLastHttpContent(Unpooled.wrappedBuffer(clean));
      scrub(scrubbed.trailingHeaders().set(end.trailingHeaders()));
      out.add(scrubbed);
    } else if (clean.length > 0) {
      out.add(new DefaultHttpContent(Unpooled.wrappedBuffer(clean)));
    }
  }

  /** Most of a download holds nothing like a secret, and then needs no new buffer. */
  private boolean passes(ByteBuf piece) {
    int length = piece.readableBytes();
    if (scratch.length < length) {
      scratch = new byte[Math.max(length, Math.min(2 * length, GATHERED))];
    }
    piece.getBytes(piece.readerIndex(), scratch, 0, length);
    return scrubber.passes(scratch, length);
  }

  private WebSocketFrame frame(WebSocketFrame frame) {
    byte[] payload = ByteBufUtil.getBytes(frame.content());
    boolean data =
        frame instanceof TextWebSocketFrame
            || frame instanceof BinaryWebSocketFrame
            || frame instanceof ContinuationWebSocketFrame;
    // A control frame may come between the parts of a message, and may not grow.
    byte[] clean =
        data
            ? scrubber.feed(payload, frame.isFinalFragment(), false)
            : scrubber.scrub(new String(payload, ISO_8859_1)).getBytes(ISO_8859_1);
    return frame.replace(
        Unpooled.wrappedBuffer(clean, 0, data ? clean.length : Math.min(clean.length, 125)));
  }

  private void scrub(HttpHeaders headers) {
    List<Map.Entry<String, String>> entries = headers.entries();
    if (entries.stream()
        .map(entry -> entry.getKey() + ":" + entry.getValue())
        .anyMatch(line -> !scrubber.scrub(line).equals(line))) {
      headers.clear();
      entries.forEach(
          entry -> headers.add(scrubber.scrub(entry.getKey()), scrubber.scrub(entry.getValue())));
    }
  }
}
