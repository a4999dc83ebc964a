package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Sockets;

/** Named Unix sockets, at paths of any length. */
public final class UnixSockets {
  public static final int UNIX = 1;
  private static final int SOL_SOCKET = 1;
  private static final int SO_PEERCRED = 17;
  private static final int ADDRESS_SIZE = 110;

  /** Who made a connection. The process is 0 if it is outside Berm's namespace. */
  public record Peer(int pid, int uid) {}

  private UnixSockets() {}

  /** A non-blocking listener. */
  public static Fd listen(FilePath path) throws Errno {
    return listen(newSocket(0), path);
  }

  /** The same, with a socket of another network namespace. A failure closes it. */
  public static Fd listen(Fd socket, FilePath path) throws Errno {
    open(socket, path, Libc.BIND);
    Libc.LISTEN.call(socket.number(), 128);
    socket.setNonBlocking();
    return socket;
  }

  public static Fd connect(FilePath path) throws Errno {
    return open(newSocket(0), path, Libc.CONNECT);
  }

  /** The same, with a socket of another network namespace. A failure closes it. */
  public static Fd connect(Fd socket, FilePath path) throws Errno {
    return open(socket, path, Libc.CONNECT);
  }

  /** Connects to the socket behind an O_PATH descriptor, on Linux. */
  public static Fd connect(Fd file, boolean waits) throws Errno {
    return open(newSocket(waits ? 0 : Fd.NONBLOCK), "/proc/self/fd/" + file.number(), Libc.CONNECT);
  }

  /** The name that the server gave to bind(2), whichever path has led to it. On Linux. */
  public static String peerName(Fd connection) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block address = memory.block(ADDRESS_SIZE);
      long size = memory.integer(ADDRESS_SIZE).address();
      Libc.GETPEERNAME.call(connection.number(), address.address(), size);
      return OsText.decode(address.copy(2, ADDRESS_SIZE - 2)).split("\0", 2)[0];
    }
  }

  /** Fails with EAGAIN where {@link #connect} would wait for a listener whose queue is full. */
  public static Fd connectAtOnce(FilePath path) throws Errno {
    return open(newSocket(Fd.NONBLOCK), path, Libc.CONNECT);
  }

  public static Peer peer(Fd connection) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block credentials = memory.block(12);
      long size = memory.integer(12).address();
      Libc.GETSOCKOPT.call(
          connection.number(), SOL_SOCKET, SO_PEERCRED, credentials.address(), size);
      return new Peer(credentials.bytes().getInt(0), credentials.bytes().getInt(4));
    }
  }

  private static Fd newSocket(int flags) throws Errno {
    return new Fd(Libc.SOCKET.call(UNIX, Sockets.STREAM | Fd.CLOEXEC | flags, 0));
  }

  private static Fd open(Fd socket, FilePath path, Libc call) throws Errno {
    // An address holds 108 bytes, so the folder is named by its descriptor.
    try (Fd folder = NoFollowFiles.open(path.parent())) {
      return open(socket, "/proc/self/fd/" + folder.number() + "/" + path.name(), call);
    } catch (Errno e) {
      socket.close();
      throw e;
    }
  }

  private static Fd open(Fd socket, String path, Libc call) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      byte[] name = OsText.encode(path);
      NativeMemory.Block address = memory.block(ADDRESS_SIZE + name.length);
      address.bytes().putShort((short) UNIX).put(name);
      call.call(socket.number(), address.address(), 2 + name.length);
      return socket;
    } catch (Errno e) {
      socket.close();
      throw e;
    }
  }
}
