package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gathers what has to survive a power cut, and then writes it to the disk. A few files are flushed
 * one by one, which does not wait for what other programs wrote. For more, each file system is
 * flushed once.
 */
public final class SyncBatch {
  private static final int FEW = 32;

  private final Set<FilePath> files = new LinkedHashSet<>();
  private final Set<FilePath> folders = new LinkedHashSet<>();
  private boolean many;

  /** The content and attributes of a file, link or folder, and its name. */
  public void add(FilePath path) {
    if (!many) {
      files.add(path);
    }
    addName(path);
  }

  /** Everything on the file system that holds a path. */
  public void addAllAround(FilePath path) {
    many = true;
    addName(path);
  }

  /** Adds the folder entry of a path that was made or removed. */
  public void addName(FilePath path) {
    folders.add(path.parent());
    many |= files.size() + folders.size() > FEW;
  }

  /** Flushes what was added since the last time. What is gone meanwhile is passed over. */
  public void run() throws Errno {
    Set<FilePath> all = new HashSet<>(folders);
    all.addAll(files);
    Map<Long, FilePath> systems = new HashMap<>();
    for (FilePath path : all) {
      if (many || !flushAlone(path)) {
        Stat.of(path).ifPresent(stat -> systems.putIfAbsent(stat.device(), path));
      }
    }
    for (FilePath path : systems.values()) {
      flushSystem(path);
    }
    files.clear();
    folders.clear();
    many = false;
  }

  /** False if it cannot be opened. A link or a pipe has nothing but what goes with its folder. */
  private static boolean flushAlone(FilePath path) throws Errno {
    Stat.Kind kind = Stat.of(path).map(Stat::kind).orElse(Stat.Kind.UNKNOWN);
    if (kind != Stat.Kind.FILE && kind != Stat.Kind.FOLDER) {
      return true;
    }
    try (Fd file = open(path)) {
      if (file != null) {
        file.flush();
      }
      return file != null;
    }
  }

  private static void flushSystem(FilePath path) throws Errno {
    Optional<Long> device = Stat.of(path).map(Stat::device);
    for (FilePath at = path; Stat.of(at).map(Stat::device).equals(device); at = at.parent()) {
      try (Fd file = Stat.isFolder(at) ? open(at) : null) {
        long result = file == null ? -Errno.ENOSYS : Libc.SYNCFS.attempt(file.number());
        if (result == 0) {
          return;
        } else if (result != -Errno.ENOSYS) {
          throw new Errno((int) -result, "flush the disk");
        } else if (file != null || at.isRoot()) {
          break;
        }
      }
    }
    Libc.SYNC.attempt(); // macOS has no syncfs
  }

  private static @Nullable Fd open(FilePath path) {
    try {
      return NoFollowFiles.open(path);
    } catch (Errno e) {
      return null;
    }
  }
}
