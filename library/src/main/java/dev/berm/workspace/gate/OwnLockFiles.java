package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.workspace.gate.GateRequest.Operation;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * The lock files and new reftables that one run has in shared git folders. Berm creates each itself
 * and gives the sandbox a staged copy. So it knows which are not the user's, whose content the
 * user's git is about to rename to a ref, and no descriptor can change one after it is checked.
 */
final class OwnLockFiles {
  private record Own(Stat stat, boolean writable) {}

  private final Map<FilePath, Own> files = new HashMap<>();

  /** Those that the gate created before the repository had any of Berm's work trees. */
  private final Set<FilePath> earlier = new HashSet<>();

  /** Fails with EEXIST as the sandbox's own call would. */
  void create(FilePath path) throws IOException {
    NoFollowFiles.create(path).close();
    note(path, true);
  }

  private void note(FilePath path, boolean writable) {
    Stat.of(path).ifPresent(stat -> files.put(path, new Own(stat, writable)));
  }

  /** Call this for each call that is not checked. */
  void noteUnchecked(GateRequest request) {
    FilePath path = request.path();
    boolean temporary =
        path.name().startsWith(RefFiles.PACKED + ".")
            || (path.parent().name().equals("reftable") && !path.name().equals("tables.list"));
    request.from().ifPresent(earlier::remove);
    if (request.is(Operation.UNLINK)) {
      earlier.remove(path);
    } else if (temporary && request.creates()) {
      earlier.add(path);
    }
  }

  boolean has(FilePath path) {
    Own own = files.get(path);
    return own == null
        ? earlier.contains(path)
        : Stat.of(path)
            .filter(now -> now.isSameFile(own.stat) && now.modified() == own.stat.modified())
            .isPresent();
  }

  /** When the run created or last wrote the file, by the file system's clock. */
  long since(FilePath path) {
    return Stat.of(path)
        .map(stat -> stat.born() == 0 ? stat.changed() : stat.born())
        .orElse(Long.MAX_VALUE);
  }

  /** Content that arrives after the file was checked or removed is dropped. */
  void write(FilePath path, StagedContent content) throws IOException {
    Own own = files.get(path);
    if (own != null && own.writable && has(path) && !content.isLink()) {
      // An empty file stays as it is, since its age tells how long the lock has been held.
      if (content.bytes().length > 0 || own.stat.size() > 0) {
        replace(path, content);
        note(path, true);
      }
    }
  }

  /** The file's final content. */
  StagedContent finish(FilePath path) throws IOException {
    note(path, false);
    return StagedContent.read(path).orElseThrow(() -> new Errno(Errno.ENOENT));
  }

  /** Git must be able to read the file once it is a ref. */
  void replace(FilePath path, StagedContent content) throws IOException {
    StagedContent.of((content.mode() & 0666) | 0400, 0, content.bytes()).writeTo(path);
    note(path, false);
  }

  /** Call this before the gate renames a file. */
  void moved(FilePath from, FilePath to) {
    Stat.of(from).ifPresent(stat -> files.put(to, new Own(stat, false)));
  }

  /** Makes a file the run's to remove. */
  void adopt(FilePath path) {
    note(path, false);
  }

  void forget(FilePath path) {
    files.remove(path);
    earlier.remove(path);
  }
}
