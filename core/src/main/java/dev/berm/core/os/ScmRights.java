package dev.berm.core.os;

import java.util.List;

/** Unix sockets that carry descriptors along with bytes. */
public final class ScmRights {
  private static final int MAX_FDS = 16;
  private static final int CONTROL_HEADER = 16;

  private ScmRights() {}

  public static Fd.Pair socketPair() throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block ends = memory.block(8);
      Libc.SOCKETPAIR.call(1 /* AF_UNIX */, Sockets.STREAM | Fd.CLOEXEC, 0, ends.address());
      return Fd.pair(ends);
    }
  }

  public static void send(Fd socket, byte[] content, List<Fd> fds) throws Errno {
    if (fds.isEmpty()) {
      socket.write(content);
      return;
    }
    try (NativeMemory memory = new NativeMemory()) {
      int size = CONTROL_HEADER + 4 * fds.size();
      NativeMemory.Block control = memory.block(size);
      control.bytes().putLong(size).putInt(1 /* SOL_SOCKET */).putInt(1 /* SCM_RIGHTS */);
      fds.forEach(fd -> control.bytes().putInt(fd.number()));
      NativeMemory.Block header =
          header(memory, memory.bytes(content), content.length, control, size);
      int sent = (int) Libc.SENDMSG.call(socket.number(), header.address(), 0);
      if (sent < content.length) {
        socket.write(content, sent, content.length - sent);
      }
    }
  }

  /** Reads exactly so many bytes, or fewer at the end, and collects the descriptors on them. */
  public static byte[] receive(Fd socket, int length, List<Fd> fds) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      int size = CONTROL_HEADER + 4 * MAX_FDS;
      NativeMemory.Block control = memory.block(size);
      NativeMemory.Block content = memory.block(length);
      NativeMemory.Block header = header(memory, content, length, control, size);
      int flags = 0x100 /* MSG_WAITALL */ | 0x40000000 /* MSG_CMSG_CLOEXEC */;
      int count = (int) Libc.RECVMSG.call(socket.number(), header.address(), flags);
      int used = control.copy(0, 1)[0]; // the low byte of a length that is under 128
      for (int at = CONTROL_HEADER; at < used; at += 4) {
        fds.add(new Fd(control.bytes().getInt(at)));
      }
      return content.copy(0, count);
    }
  }

  private static NativeMemory.Block header(
      NativeMemory memory,
      NativeMemory.Block content,
      int length,
      NativeMemory.Block control,
      int controlSize) {
    long iovec = memory.longs(content.address(), length).address();
    return memory.longs(0, 0, iovec, 1, control.address(), controlSize, 0);
  }
}
