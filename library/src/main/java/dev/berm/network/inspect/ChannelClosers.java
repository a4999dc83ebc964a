package dev.berm.network.inspect;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.TimeUnit;

/** The ways to end a channel. Each waits for a last write, so that nothing sent is lost. */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class ChannelClosers {
  private static final int LINGER_SECONDS = 2;

  private ChannelClosers() {}

  static void finish(Channel channel, ChannelFuture lastWrite) {
    after(channel, lastWrite, channel::close);
  }

  static void halfClose(Channel channel, ChannelFuture lastWrite) {
    if (channel instanceof DuplexChannel socket) {
      after(channel, lastWrite, () -> socket.shutdownOutput());
    } else {
      channel.flush();
    }
  }

  /** Drains the input first: close(2) on unread input sends RST, which could overtake the reply. */
  static void linger(Channel channel, ChannelFuture lastWrite) {
    after(channel, lastWrite, () -> drainAndClose(channel, lastWrite));
  }

  private static void drainAndClose(Channel channel, ChannelFuture lastWrite) {
    if (channel instanceof DuplexChannel socket && !socket.isInputShutdown()) {
      SslHandler tls = channel.pipeline().get(SslHandler.class);
      halfClose(channel, tls == null ? lastWrite : tls.closeOutbound());
      channel.pipeline().addFirst(new Drain());
      channel.eventLoop().schedule(() -> channel.close(), LINGER_SECONDS, TimeUnit.SECONDS);
    } else if (channel instanceof Http2StreamChannel && channel.isActive()) {
      finish(channel, channel.write(new DefaultHttp2ResetFrame(Http2Error.NO_ERROR)));
    } else {
      channel.close();
    }
  }

  static void abort(Channel channel, ChannelFuture lastWrite) {
    after(channel, lastWrite, () -> reset(channel));
  }

  private static void reset(Channel channel) {
    if (channel instanceof DuplexChannel && channel.isActive()) {
      channel.config().setOption(ChannelOption.SO_LINGER, 0);
      channel.pipeline().firstContext().close(); // beneath TLS, which would send close_notify
    } else if (channel.isActive()) {
      finish(channel, channel.write(new DefaultHttp2ResetFrame(Http2Error.INTERNAL_ERROR)));
    }
  }

  private static void after(Channel channel, ChannelFuture lastWrite, Runnable action) {
    channel.flush();
    lastWrite.addListener(_ -> channel.eventLoop().execute(action));
  }

  /** Drops what a client still sends, and closes when it has finished. */
  private static final class Drain extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      ReferenceCountUtil.release(message);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      context.close();
    }
  }
}
