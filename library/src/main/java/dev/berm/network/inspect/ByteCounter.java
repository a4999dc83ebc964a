package dev.berm.network.inspect;

import dev.berm.core.gateway.GatewayLog;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;

/** Counts beneath TLS, and so the same bytes as for a connection that is not intercepted. */
final class ByteCounter extends ChannelDuplexHandler {
  private final GatewayLog.Traffic count;

  ByteCounter(GatewayLog.Traffic count) {
    this.count = count;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
    count.received().addAndGet(size(message));
    super.channelRead(context, message);
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
      throws Exception {
    count.sent().addAndGet(size(message));
    super.write(context, message, promise);
  }

  private static int size(Object message) {
    return message instanceof ByteBuf bytes ? bytes.readableBytes() : 0;
  }
}
