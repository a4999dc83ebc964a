package dev.berm.network.inspect;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import java.util.function.Consumer;

/** Tells a relay what happens on one of its two channels. */
@SuppressWarnings("FutureReturnValueIgnored") // a channel that fails closes, which is handled
final class RelayHandler extends ChannelInboundHandlerAdapter {
  private final Consumer<Object> onMessage;
  private final Runnable onPause;
  private final Runnable onEndOfInput;
  private final Consumer<Boolean> onGone;
  private boolean inputEnded;

  /**
   * Takes what to do for each kind of event.
   *
   * @param onPause when a batch of messages has been read, or the channel has filled up or drained
   * @param onGone takes whether the channel ended cleanly, and may be called more than once
   */
  RelayHandler(
      Consumer<Object> onMessage,
      Runnable onPause,
      Runnable onEndOfInput,
      Consumer<Boolean> onGone) {
    this.onMessage = onMessage;
    this.onPause = onPause;
    this.onEndOfInput = onEndOfInput;
    this.onGone = onGone;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    onMessage.accept(message);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    onPause.run();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    context.executor().execute(onPause); // this event can come in the middle of a write
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    boolean ended =
        event instanceof ChannelInputShutdownEvent
            || (event instanceof SslCloseCompletionEvent close && close.isSuccess());
    if (ended && !inputEnded) {
      inputEnded = true;
      context
          .executor()
          .execute(() -> {
            onEndOfInput.run();
            onPause.run();
          });
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    onGone.accept(true);
    onPause.run();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    onGone.accept(false);
    context.close();
  }
}
