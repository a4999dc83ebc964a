package dev.berm.sys;

import dev.berm.text.FilePath;

/** The kernel's queue of changes in some folders. A change is queued before its call returns. */
public final class Inotify implements AutoCloseable {
  /** MODIFY, ATTRIB, MOVED_FROM, MOVED_TO, CREATE and DELETE. */
  private static final int CHANGES = 0x3c6;

  private static final int ONLY_A_FOLDER_ITSELF = 0x3000000;

  private final Fd queue;
  private final byte[] events = new byte[4096];

  public Inotify() throws Errno {
    queue = new Fd(Libc.INOTIFY_INIT1.call(Fd.CLOEXEC | Fd.NONBLOCK));
  }

  /** The number of the folder's watch, which stays the same, or less than 0 if none can be had. */
  public int watch(FilePath folder) {
    try (Memory memory = new Memory()) {
      return (int)
          Libc.INOTIFY_ADD_WATCH.attempt(
              queue.number(), memory.string(folder), CHANGES | ONLY_A_FOLDER_ITSELF);
    }
  }

  /** Empties the queue, and returns whether it held anything. */
  public boolean drain() {
    try {
      int rounds = 0;
      while (rounds < 256 && queue.readNow(events, 0, events.length) > 0) {
        rounds++;
      }
      return rounds > 0;
    } catch (Errno e) {
      return true;
    }
  }

  public void await(int millis) throws Errno {
    Poll.one(queue, Poll.READ, millis);
  }

  @Override
  public void close() {
    queue.close();
  }
}
