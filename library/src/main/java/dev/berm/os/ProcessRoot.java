package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/**
 * Looks at files as a sandbox sees them. The kernel keeps each lookup under the sandbox's root, so
 * no link can lead into Berm's own view. No process inside can change its root, so one serves for
 * all.
 */
public final class ProcessRoot implements AutoCloseable {
  private static final int MAX_LINKS = 40;
  private static final FilePath PROCESSES = FilePath.of("/proc");
  private static final FilePath OWN_DESCRIPTORS = FilePath.of("/proc/self/fd");

  private final Fd root;

  public ProcessRoot(SeccompNotification call) throws Errno {
    root = call.folder("root");
  }

  /** Where a path leads. The end need not exist, and links in /proc stay as they are. */
  public FilePath resolve(PathArgument path, boolean followLast) throws Errno {
    FilePath base = path.locateBase();
    String text = path.text();
    String whole = text.startsWith("/") ? text : base + "/" + text;
    // Most paths hold no link, which one call can tell.
    try (Fd file = new Fd(locate(whole, followLast, PathArgument.NO_LINKS))) {
      if (file.number() >= 0 || file.number() == -Errno.ENOENT) {
        return base.resolve(text);
      }
    }
    // Most others lead to a file, whose path the kernel then knows.
    try (Fd file = new Fd(locate(whole, followLast, PathArgument.NO_MAGIC_LINKS))) {
      Optional<String> real =
          file.number() < 0
              ? Optional.empty()
              : NoFollowFiles.readLink(OWN_DESCRIPTORS.child(Integer.toString(file.number())));
      return real.isPresent() ? FilePath.of(real.get()) : walk(base, text, followLast);
    }
  }

  private FilePath walk(FilePath base, String text, boolean followLast) {
    Deque<String> names = new ArrayDeque<>(OsText.split(text, '/'));
    FilePath at = base;
    for (int links = 0; !names.isEmpty(); ) {
      at = at.resolve(names.removeFirst());
      if (links < MAX_LINKS && !at.within(PROCESSES) && (followLast || !names.isEmpty())) {
        String target = readLink(at);
        if (!target.isEmpty()) {
          links++;
          OsText.split(target, '/').reversed().forEach(names::addFirst);
          at = target.startsWith("/") ? FilePath.ROOT : at.parent();
        }
      }
    }
    return at;
  }

  /** Empty for anything but a link. */
  private String readLink(FilePath path) {
    try (Fd link = new Fd(locate(path.toString(), false, PathArgument.NO_LINKS));
        NativeMemory memory = new NativeMemory()) {
      NativeMemory.Block target = memory.block(4096);
      long length =
          link.number() < 0
              ? -1
              : Libc.READLINKAT.attempt(link.number(), memory.string(""), target.address(), 4096);
      return length < 0 ? "" : OsText.decode(target.copy(0, (int) length));
    }
  }

  /** What is at a resolved path. */
  public Optional<Stat> stat(FilePath path) throws Errno {
    try (Fd file = new Fd(locate(path.toString(), false, PathArgument.NO_LINKS))) {
      return file.number() < 0 ? Optional.empty() : Optional.of(Stat.of(file));
    }
  }

  /** A descriptor, or minus errno. */
  private long locate(String path, boolean followLast, int links) {
    return PathArgument.attempt(
        root.number(), path, followLast ? 0 : PathArgument.NO_FOLLOW, PathArgument.IN_ROOT | links);
  }

  @Override
  public void close() {
    root.close();
  }
}
