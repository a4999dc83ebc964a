package dev.berm.network.inspect;

import dev.berm.core.gateway.DomainFrontingCheck;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2FrameListenerDecorator;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Promise;
import java.util.function.Consumer;

/** Joins two HTTP/2 connections: each stream of the client's gets one of its own to the server. */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class Http2Streams extends ChannelInboundHandlerAdapter {
  private static final int MAX_STREAMS = 128;
  private static final int STREAM_WINDOW = 256 << 10;

  /** Also the most that a connection can make the gateway hold, in each direction. */
  private static final int CONNECTION_WINDOW = 4 << 20;

  private final Channel other;

  private Http2Streams(Channel other) {
    this.other = other;
  }

  static void join(Channel client, Channel server, RequestFilter filter) {
    client.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, false);
    if (!filter.hasServerFailed()) {
      add(server, client, towardsServer(), new Http2MultiplexHandler(onStream(Channel::close)));
    }
    add(client, server, towardsClient(stream -> open(stream, server, filter)));
  }

  private static void add(Channel channel, Channel other, ChannelHandler... codec) {
    channel.pipeline().addLast(codec).addLast(new Http2Streams(other));
    channel.writeAndFlush(new DefaultHttp2WindowUpdateFrame(CONNECTION_WINDOW));
  }

  /** Netty's limits are for public servers. Node sends many empty frames; agents cancel streams. */
  private static ChannelHandler towardsServer() {
    return Http2FrameCodecBuilder.forClient()
        .initialSettings(settings().pushEnabled(false))
        .encoderEnforceMaxConcurrentStreams(true)
        .decoderEnforceMaxConsecutiveEmptyDataFrames(0)
        .decoderEnforceMaxRstFramesPerWindow(0, 0)
        .encoderEnforceMaxRstFramesPerWindow(0, 0)
        .gracefulShutdownTimeoutMillis(-1)
        .build();
  }

  /** Http2MultiplexHandler acts as a server only on a channel that Netty itself has accepted. */
  @SuppressWarnings("deprecation")
  private static ChannelHandler towardsClient(Consumer<Channel> opener) {
    Http2FrameCodec codec =
        io.netty.handler.codec.http2.Http2MultiplexCodecBuilder.forServer(onStream(opener))
            .initialSettings(settings().maxConcurrentStreams(MAX_STREAMS))
            .decoderEnforceMaxConsecutiveEmptyDataFrames(0)
            .decoderEnforceMaxRstFramesPerWindow(0, 0)
            .encoderEnforceMaxRstFramesPerWindow(0, 0)
            .gracefulShutdownTimeoutMillis(-1)
            .build();
    // The decoder has acted on these frames. Passed to a stream, they would be queued and relayed.
    codec
        .decoder()
        .frameListener(
            new Http2FrameListenerDecorator(codec.decoder().frameListener()) {
              @Override
              public void onWindowUpdateRead(ChannelHandlerContext context, int id, int size) {}

              @Override
              public void onRstStreamRead(ChannelHandlerContext context, int id, long error) {}

              @Override
              public void onPriorityRead(
                  ChannelHandlerContext context, int id, int parent, short weight, boolean sole) {}
            });
    return codec;
  }

  private static Http2Settings settings() {
    return new Http2Settings()
        .initialWindowSize(STREAM_WINDOW)
        .maxHeaderListSize(DomainFrontingCheck.MAX_HEAD);
  }

  private static ChannelHandler onStream(Consumer<Channel> action) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel stream) {
        action.accept(stream);
      }
    };
  }

  private static void open(Channel stream, Channel server, RequestFilter filter) {
    // Netty holds a client to MAX_STREAMS only once it has acknowledged that setting.
    if (stream.parent().pipeline().get(Http2FrameCodec.class).connection().numActiveStreams()
        > 4 * MAX_STREAMS) {
      stream.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.REFUSED_STREAM));
      return;
    }
    if (filter.hasServerFailed()) {
      HttpRelay.overStreams(stream, server, filter);
      return;
    }
    // On the connection's own thread, this completes before any frame of the stream is read.
    Promise<Http2StreamChannel> opened = server.eventLoop().newPromise();
    new Http2StreamChannelBootstrap(server).open(opened);
    if (opened.isSuccess()) {
      HttpRelay.overStreams(stream, opened.getNow(), filter);
    } else {
      stream.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.REFUSED_STREAM));
    }
  }

  /** A side that is going away lets its streams finish, and so does the other. */
  @Override
  public void channelRead(ChannelHandlerContext context, Object frame) {
    if (frame instanceof Http2GoAwayFrame) {
      other.close();
    }
    ReferenceCountUtil.release(frame);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    other.close();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (Http2CodecUtil.getEmbeddedHttp2Exception(cause) == null) {
      context.pipeline().firstContext().close(); // the codec answers HTTP/2's own errors itself
    }
  }
}
