package dev.berm.core.os;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/** Socket calls on raw descriptors, which may belong to another network namespace. */
public final class Sockets {
  public static final int INET = 2;
  public static final int INET6 = 10;
  public static final int NETLINK = 16;
  public static final int STREAM = 1;
  public static final int DATAGRAM = 2;
  public static final int RAW = 3;

  private static final int ADDRESS_SIZE = 28;
  private static final int SOL_SOCKET = 1;
  private static final int TCP = 6;
  private static final int DONT_WAIT = 0x40;

  /** A packet, and the address to answer to. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Datagram(byte[] content, byte[] sender) {}

  private Sockets() {}

  public static int family(InetAddress address) {
    return address instanceof Inet4Address ? INET : INET6;
  }

  private static byte[] encode(InetSocketAddress address) {
    int family = family(address.getAddress());
    byte[] host = address.getAddress().getAddress();
    byte[] encoded = new byte[ADDRESS_SIZE];
    encoded[0] = (byte) family; // little-endian
    encoded[2] = (byte) (address.getPort() >> 8);
    encoded[3] = (byte) address.getPort();
    System.arraycopy(host, 0, encoded, family == INET ? 4 : 8, host.length);
    return encoded;
  }

  private static InetSocketAddress decode(NativeMemory.Block block) throws IOException {
    byte[] head = block.copy(0, 4);
    byte[] address = head[0] == INET ? block.copy(4, 4) : block.copy(8, 16);
    int port = (head[2] & 0xff) << 8 | (head[3] & 0xff);
    return new InetSocketAddress(InetAddress.getByAddress(address), port);
  }

  public static void bind(Fd socket, InetSocketAddress address) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.BIND.call(socket.number(), memory.bytes(encode(address)).address(), ADDRESS_SIZE);
    }
  }

  /** Binds and listens. Accepted connections inherit TCP_NODELAY. */
  public static void listen(Fd socket, InetSocketAddress address) throws Errno {
    setOption(socket, SOL_SOCKET, 2 /* SO_REUSEADDR */, 1);
    setOption(socket, TCP, 1 /* TCP_NODELAY */, 1);
    bind(socket, address);
    Libc.LISTEN.call(socket.number(), 4096);
    socket.setNonBlocking();
  }

  /**
   * For a listener on loopback, whose connections inherit this. BBR's pacing and a send buffer of
   * megabytes only cost time there: without them, a download is 1.2 times as fast.
   */
  public static void tuneForLoopback(Fd listener) {
    try (NativeMemory memory = new NativeMemory()) {
      int fd = listener.number();
      Libc.SETSOCKOPT.attempt(fd, TCP, 13 /* TCP_CONGESTION */, memory.string("reno"), 4);
      Libc.SETSOCKOPT.attempt(
          fd, SOL_SOCKET, 7 /* SO_SNDBUF */, memory.integer(200_000).address(), 4);
    }
  }

  /** Waits for a client or for {@link #end}. That wakes nobody on macOS, so it may return early. */
  public static void awaitClient(Fd listener) throws Errno {
    Poll.one(listener, Poll.READ, Darwin.HERE ? 500 : Poll.FOREVER);
  }

  /** The next waiting connection, non-blocking, if there is one. */
  public static Optional<Fd> accept(Fd listener) throws Errno {
    return accept(listener, Fd.NONBLOCK);
  }

  /** Like {@link #accept}, for a connection whose own reads and writes wait. */
  public static Optional<Fd> acceptBlocking(Fd listener) throws Errno {
    return accept(listener, 0);
  }

  private static Optional<Fd> accept(Fd listener, int flags) throws Errno {
    long fd = Libc.ACCEPT4.callNow(listener.number(), 0, 0, Fd.CLOEXEC | flags);
    return fd < 0 ? Optional.empty() : Optional.of(new Fd(fd));
  }

  /** A non-blocking TCP socket in Berm's own network namespace. */
  public static Fd tcp(InetAddress peer) throws Errno {
    return new Fd(Libc.SOCKET.call(family(peer), STREAM | Fd.CLOEXEC | Fd.NONBLOCK, 0));
  }

  /** Connects a socket, and closes it if that fails. */
  public static Fd connect(Fd socket, InetSocketAddress address, int millis) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      setOption(socket, TCP, 1 /* TCP_NODELAY */, 1);
      long to = memory.bytes(encode(address)).address();
      int error = (int) -Libc.CONNECT.attempt(socket.number(), to, ADDRESS_SIZE);
      if (error == Errno.EINPROGRESS) {
        error =
            Poll.one(socket, Poll.WRITE, millis)
                ? option(socket, SOL_SOCKET, 4 /* SO_ERROR */, memory).copy(0, 1)[0] & 0xff
                : Errno.ETIMEDOUT;
      }
      if (error != 0) {
        throw new Errno(error);
      }
      return socket;
    } catch (Errno e) {
      socket.close();
      throw e;
    }
  }

  public static InetSocketAddress localAddress(Fd socket) throws IOException {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block address = memory.block(ADDRESS_SIZE);
      long length = memory.integer(ADDRESS_SIZE).address();
      Libc.GETSOCKNAME.call(socket.number(), address.address(), length);
      return decode(address);
    }
  }

  /** For IPv4. It answers even when the peer has reset the connection. */
  public static InetSocketAddress peerAddress(Fd socket) throws IOException {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block address = memory.block(ADDRESS_SIZE);
      long length = memory.integer(16).address();
      Libc.GETSOCKOPT.call(
          socket.number(), SOL_SOCKET, 28 /* SO_PEERNAME */, address.address(), length);
      return decode(address);
    }
  }

  /** Where a connection was going before netfilter redirected it. */
  public static InetSocketAddress originalDestination(Fd socket, int family) throws IOException {
    try (NativeMemory memory = new NativeMemory()) {
      return decode(option(socket, family == INET ? 0 : 41, 80 /* SO_ORIGINAL_DST */, memory));
    }
  }

  public static void endOutput(Fd socket) {
    Libc.SHUTDOWN.attempt(socket.number(), 1);
  }

  /** Ends both directions, which wakes any thread that waits on the socket. */
  public static void end(Fd socket) {
    Libc.SHUTDOWN.attempt(socket.number(), 2);
  }

  /** Closes with a reset, so that the peer sees an error and not a clean end. */
  public static void abort(Fd socket) {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block linger = memory.block(8);
      linger.bytes().putInt(1);
      Libc.SETSOCKOPT.attempt(socket.number(), SOL_SOCKET, 13 /* SO_LINGER */, linger.address(), 8);
    }
    socket.close();
  }

  /**
   * Resets a TCP connection and drops what it has queued, but leaves the descriptor to its owner,
   * whose next call fails. Any thread may call this, even as the owner closes it.
   */
  public static void sever(Fd socket) {
    try (NativeMemory memory = new NativeMemory()) {
      long nowhere = memory.block(ADDRESS_SIZE).address(); // AF_UNSPEC
      synchronized (socket) {
        if (Libc.CONNECT.attempt(socket.number(), nowhere, ADDRESS_SIZE) < 0) {
          end(socket);
        }
      }
    }
  }

  /** The next waiting packet, cut to a size, if there is one. */
  public static Optional<Datagram> receive(Fd socket, int size) {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block content = memory.block(size);
      NativeMemory.Block sender = memory.block(ADDRESS_SIZE);
      long senderSize = memory.integer(ADDRESS_SIZE).address();
      long length =
          Libc.RECVFROM.attempt(
              socket.number(), content.address(), size, DONT_WAIT, sender.address(), senderSize);
      return length < 0
          ? Optional.empty()
          : Optional.of(new Datagram(content.copy(0, (int) length), sender.copy(0, ADDRESS_SIZE)));
    }
  }

  public static void send(Fd socket, byte[] content, byte[] address) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      long from = memory.bytes(content).address();
      long to = memory.bytes(address).address();
      Libc.SENDTO.call(socket.number(), from, content.length, 0, to, address.length);
    }
  }

  /** Lets the kernel drop the packets that a classic BPF program rejects. */
  public static void filter(Fd socket, List<Bpf> program) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block code = memory.block(8 * program.size());
      for (Bpf step : program) {
        code.bytes().putShort((short) step.code()).put((byte) step.ifTrue());
        code.bytes().put((byte) step.ifFalse()).putInt(step.operand());
      }
      NativeMemory.Block header = memory.block(16);
      header.bytes().putShort(0, (short) program.size()).putLong(8, code.address());
      Libc.SETSOCKOPT.call(
          socket.number(), SOL_SOCKET, 26 /* SO_ATTACH_FILTER */, header.address(), 16);
    }
  }

  private static void setOption(Fd socket, int level, int name, int value) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      Libc.SETSOCKOPT.call(socket.number(), level, name, memory.integer(value).address(), 4);
    }
  }

  private static NativeMemory.Block option(Fd socket, int level, int name, NativeMemory memory)
      throws Errno {
    NativeMemory.Block value = memory.block(ADDRESS_SIZE);
    long size = memory.integer(ADDRESS_SIZE).address();
    Libc.GETSOCKOPT.call(socket.number(), level, name, value.address(), size);
    return value;
  }
}
