package dev.berm.network.inspect;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollIoOps;

/**
 * Works around a fault of Netty 4.2.21. Once a half-closed socket waits for no event, Netty calls
 * EPOLL_CTL_DEL, and its next EPOLL_CTL_MOD fails with ENOENT. This keeps the socket in the set.
 */
record HalfClosableEpoll(IoHandler epoll) implements IoHandler {
  /** Edge-triggered, since EPOLLHUP cannot be masked and would be reported without end. */
  private static final IoOps IDLE = EpollIoOps.EPOLLERR.with(EpollIoOps.EPOLLET);

  static IoHandlerFactory newFactory() {
    IoHandlerFactory factory = EpollIoHandler.newFactory();
    return executor -> new HalfClosableEpoll(factory.newHandler(executor));
  }

  private record Registration(IoRegistration real) implements IoRegistration {
    @Override
    public long submit(IoOps events) {
      return real.submit(events.equals(EpollIoOps.NONE) ? IDLE : events);
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals")
    public <T> T attachment() {
      return real.attachment();
    }

    @Override
    public boolean isValid() {
      return real.isValid();
    }

    @Override
    public boolean cancel() {
      return real.cancel();
    }
  }

  @Override
  public IoRegistration register(IoHandle handle) throws Exception {
    return new Registration(epoll.register(handle));
  }

  @Override
  public int run(IoHandlerContext context) {
    return epoll.run(context);
  }

  @Override
  public void wakeup() {
    epoll.wakeup();
  }

  @Override
  public void prepareToDestroy() {
    epoll.prepareToDestroy();
  }

  @Override
  public void destroy() {
    epoll.destroy();
  }

  @Override
  public boolean isCompatible(Class<? extends IoHandle> type) {
    return epoll.isCompatible(type);
  }
}
