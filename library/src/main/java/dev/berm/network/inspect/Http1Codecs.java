package dev.berm.network.inspect;

import dev.berm.core.gateway.DomainFrontingCheck;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameEncoder;
import io.netty.handler.codec.http.websocketx.WebSocketDecoderConfig;
import java.util.function.BooleanSupplier;

/** Netty's HTTP/1 parsers, set to be strict. What they parse is written out afresh. */
final class Http1Codecs {
  private static final int MAX_FRAME = 64 << 20;

  private Http1Codecs() {}

  /** The reply to a HEAD request has no body, whatever its headers say. */
  static void add(Channel client, Channel server, BooleanSupplier answersHead) {
    HttpDecoderConfig config =
        new HttpDecoderConfig()
            .setMaxInitialLineLength(DomainFrontingCheck.MAX_HEAD)
            .setMaxHeaderSize(DomainFrontingCheck.MAX_HEAD)
            .setMaxChunkSize(1 << 16);
    HttpDecoderConfig strict =
        config.clone().setStrictLineParsing(true).setUseRfc9112TransferEncoding(true);
    HttpDecoderConfig lenient =
        config.setStrictLineParsing(false).setUseRfc9112TransferEncoding(false);
    HttpResponseEncoder toClient =
        new HttpResponseEncoder() {
          @Override
          protected boolean isContentAlwaysEmpty(HttpResponse reply) {
            return answersHead.getAsBoolean() || super.isContentAlwaysEmpty(reply);
          }
        };
    HttpResponseDecoder fromServer =
        new HttpResponseDecoder(lenient) {
          @Override
          protected boolean isContentAlwaysEmpty(HttpMessage reply) {
            return answersHead.getAsBoolean() || super.isContentAlwaysEmpty(reply);
          }
        };
    client.pipeline().addLast(new HttpRequestDecoder(strict), toClient);
    server.pipeline().addLast(new HttpRequestEncoder(), fromServer);
  }

  /** From now on bytes pass as they are, except that frames from a server are scrubbed. */
  static void switchToWebSocket(Channel client, Channel server, boolean scrubbed) {
    client.pipeline().remove(HttpResponseEncoder.class);
    client.pipeline().remove(HttpRequestDecoder.class);
    server.pipeline().remove(HttpRequestEncoder.class);
    if (scrubbed) {
      String decoder = server.pipeline().context(HttpResponseDecoder.class).name();
      WebSocketDecoderConfig frames =
          WebSocketDecoderConfig.newBuilder()
              .expectMaskedFrames(false)
              .maxFramePayloadLength(MAX_FRAME)
              .closeOnProtocolViolation(false)
              .build();
      server.pipeline().addAfter(decoder, null, new WebSocket13FrameDecoder(frames));
      String relay = client.pipeline().context(RelayHandler.class).name();
      client.pipeline().addBefore(relay, null, new WebSocket13FrameEncoder(false));
    }
  }
}
