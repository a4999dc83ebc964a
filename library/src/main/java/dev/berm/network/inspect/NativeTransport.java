package dev.berm.network.inspect;

import dev.berm.core.os.Fd;
import dev.berm.core.os.NativeFiles;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.kqueue.KQueueIoHandler;
import io.netty.channel.kqueue.KQueueSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;

/** Netty on epoll or kqueue. Unlike java.nio, these take a descriptor from another namespace. */
final class NativeTransport {
  private static final String UNPACK_FOLDER = "io.netty.native.workdir";

  /** By the kernel, not by {@code Darwin.HERE}: the tests run the C for macOS on Linux too. */
  private static final boolean KQUEUE = !System.getProperty("os.name").equals("Linux");

  private NativeTransport() {}

  static EventLoopGroup newEventLoops() {
    if (NativeFiles.areInstalled()) {
      // Netty would search every jar for SLF4J and Log4j: 25 ms. A library leaves this to its user.
      InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
    } else if (System.getProperty(UNPACK_FOLDER) == null) {
      System.setProperty(UNPACK_FOLDER, NativeFiles.folder()); // /tmp may be mounted noexec
    }
    return new MultiThreadIoEventLoopGroup(
        Math.min(4, Runtime.getRuntime().availableProcessors()),
        new DefaultThreadFactory("http", true),
        KQUEUE ? KQueueIoHandler.newFactory() : HalfClosableEpoll.newFactory());
  }

  /** The channel owns the socket from then on. It is inactive if the peer has sent RST. */
  static SocketChannel adopt(Fd socket) {
    int number = socket.number();
    SocketChannel channel =
        KQUEUE ? new KQueueSocketChannel(number) : new EpollSocketChannel(number);
    socket.release();
    return channel;
  }
}
