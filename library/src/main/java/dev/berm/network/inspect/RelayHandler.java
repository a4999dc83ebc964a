package dev.berm.network.inspect;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.ssl.SslCloseCompletionEvent;

/** Tells a relay what happens on one of its two channels. */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class RelayHandler extends ChannelInboundHandlerAdapter {
  private final HttpRelay relay;
  private boolean inputEnded;

  RelayHandler(HttpRelay relay) {
    this.relay = relay;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    relay.read(context.channel(), message);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    relay.flushAndThrottle();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    context.executor().execute(relay::flushAndThrottle); // this can come in the middle of a write
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    boolean ended =
        event instanceof ChannelInputShutdownEvent
            || (event instanceof SslCloseCompletionEvent close && close.isSuccess());
    if (ended && !inputEnded) {
      inputEnded = true;
      context.executor().execute(() -> relay.inputEnded(context.channel()));
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    relay.gone(context.channel(), true);
    relay.flushAndThrottle();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    relay.gone(context.channel(), false);
    context.close();
  }
}
