package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;

/** Changes the limits, the session and the standard streams of Berm's own process. */
public final class ProcessSettings {
  private ProcessSettings() {}

  /** Returns what puts the limit on descriptors back to what it is now. */
  public static Runnable saveDescriptorLimit() {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block limit = memory.block(16);
      Libc.GETRLIMIT.attempt(7 /* RLIMIT_NOFILE */, limit.address());
      byte[] saved = limit.copy(0, 16);
      return () -> {
        try (NativeMemory later = new NativeMemory()) {
          Libc.SETRLIMIT.attempt(7, later.bytes(saved).address());
        }
      };
    }
  }

  /** The limit on descriptors, as SOFT:HARD. */
  public static String descriptorLimit() {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block limit = memory.block(16);
      Libc.GETRLIMIT.attempt(7 /* RLIMIT_NOFILE */, limit.address());
      return limit.bytes().getLong(0) + ":" + limit.bytes().getLong(8);
    }
  }

  /** Call this after starting the sandbox, which should inherit the user's own limit. */
  public static void raiseDescriptorLimit() {
    try (NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block limit = memory.block(16);
      if (Libc.GETRLIMIT.attempt(7 /* RLIMIT_NOFILE */, limit.address()) == 0) {
        limit.bytes().putLong(0, limit.bytes().getLong(8));
        Libc.SETRLIMIT.attempt(7, limit.address());
      }
    }
  }

  /** A core file would put Berm's memory, variables included, into the project. */
  public static void forbidCoreDumps() {
    Libc.PRCTL.attempt(4 /* PR_SET_DUMPABLE */, 0);
  }

  /** Sends standard error to /dev/null if a write to it would block now. */
  public static void dropStalledErrors() {
    try (Fd nowhere = NoFollowFiles.openForWriting(FilePath.of("/dev/null"))) {
      if (!Poll.one(Fd.standard(2), Poll.WRITE, 0)) {
        Fd.standard(2).redirect(nowhere);
      }
    } catch (Errno _) {
      // Berm's lines then wait for their reader.
    }
  }

  /** Whether the launcher has started this JVM for "berm run --detach". */
  public static boolean isToDetach() {
    return Boolean.getBoolean("berm.detach");
  }

  /**
   * Lets go of the terminal, the standard streams and the current folder. The launcher then prints
   * the text, and exits at the NUL byte after it.
   */
  public static void detach(String text) throws Errno {
    Libc.SETSID.attempt();
    try (NativeMemory memory = new NativeMemory();
        Fd launcher = Fd.standard(1).duplicate();
        Fd input = NoFollowFiles.open(FilePath.of("/dev/null"));
        Fd output = NoFollowFiles.openForWriting(FilePath.of("/dev/null"))) {
      Libc.CHDIR.call(memory.string("/"));
      for (int stream = 0; stream < 3; stream++) {
        Fd.standard(stream).redirect(stream == 0 ? input : output);
      }
      launcher.write(OsText.encode(text + "\0"));
    }
  }
}
