package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.OsText;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The kernel's queue of changes in some folders. A change is queued before its call returns. */
public final class Inotify implements AutoCloseable {
  private static final int ONLY_A_FOLDER_ITSELF = 0x3000000;

  private static final int ADD_TO_EVENTS = 0x20000000;
  private static final int HEADER = 16;

  public static final int WRITTEN = 0x2;

  /** A file that was open for writing has been closed. */
  public static final int CLOSED = 0x8;

  public static final int OPENED = 0x20;
  public static final int MOVED_IN = 0x80;
  public static final int CREATED = 0x100;
  public static final int OVERFLOW = 0x4000;
  public static final int WATCH_ENDED = 0x8000;

  /** Comes with an event whose name is a folder's. */
  public static final int FOLDER = 0x40000000;

  /** Receives one event. The name is empty if it concerns the watch or the queue itself. */
  public interface Listener {
    void event(int watch, int events, String name);
  }

  private final Fd queue;
  private final byte[] events = new byte[4096];

  public Inotify() throws Errno {
    queue = new Fd(Libc.INOTIFY_INIT1.call(Fd.CLOEXEC | Fd.NONBLOCK));
  }

  /** Adds to the events that a folder is watched for, and returns the number of its watch. */
  public int watch(FilePath folder, int wanted) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      return (int)
          Libc.INOTIFY_ADD_WATCH.call(
              queue.number(), memory.string(folder), wanted | ADD_TO_EVENTS | ONLY_A_FOLDER_ITSELF);
    }
  }

  /** Watches a file in an open folder, which may be in another mount namespace. */
  public int watch(Fd folder, String name, int wanted) throws Errno {
    try (NativeMemory memory = new NativeMemory()) {
      String path = "/proc/self/fd/" + folder.number() + "/" + name;
      return (int) Libc.INOTIFY_ADD_WATCH.call(queue.number(), memory.string(path), wanted);
    }
  }

  /** Readable while events wait. */
  public Fd queue() {
    return queue;
  }

  /** Passes on the events that wait now, but not those that keep coming. */
  public void read(Listener listener) throws Errno {
    ByteBuffer fields = ByteBuffer.wrap(events).order(ByteOrder.nativeOrder());
    for (int left = queue.available(); left > 0; ) {
      int length = queue.readNow(events, 0, events.length);
      left = length > 0 ? left - length : 0;
      for (int at = 0; at < length; at += HEADER + fields.getInt(at + 12)) {
        int end = at + HEADER;
        while (end < at + HEADER + fields.getInt(at + 12) && events[end] != 0) {
          end++;
        }
        String name = OsText.decode(events, at + HEADER, end - at - HEADER);
        listener.event(fields.getInt(at), fields.getInt(at + 4), name);
      }
    }
  }

  @Override
  public void close() {
    queue.close();
  }
}
