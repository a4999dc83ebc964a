package dev.berm.workspace.journal;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefUpdate;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.overlay.OpenedFolders;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Logs how files differ from their {@link Checkpoint}, in the records that the gate would have
 * written. It leaves the clones whole, so that it can start over after a kill.
 */
final class CloneComparison {
  private final Fd log;
  private final FilePath store;
  private final long start;
  private final Set<FilePath> skipped;
  private long saved;

  /**
   * @param start when the clones were begun, in nanoseconds
   * @param skipped paths beneath a root that are not compared with it
   */
  CloneComparison(Fd log, FilePath store, long start, Set<FilePath> skipped) {
    this.log = log;
    this.store = store;
    this.start = start;
    this.skipped = skipped;
  }

  void compare(FilePath clone, FilePath root) throws IOException {
    compare(clone, Stat.of(clone), root, Stat.of(root), false);
  }

  /** In a {@code moved} folder, even a file with an old ctime may differ from its clone. */
  private void compare(
      FilePath clone, Optional<Stat> cloned, FilePath path, Optional<Stat> found, boolean moved)
      throws IOException {
    Optional<Stat> before = cloned.filter(CloneComparison::isKept);
    Optional<Stat> after = found.filter(CloneComparison::isKept);
    if (before.isPresent() && after.isPresent() && before.get().kind() == after.get().kind()) {
      compareAlike(clone, before.get(), path, after.get(), moved);
      return;
    }
    if (before.isPresent()) {
      if (before.get().isFolder()) {
        compareFolder(clone, true, path, Optional.empty(), false);
      }
      append(LogRecord.of(LogRecord.DELETED, save(clone, before.get()), path, "", before.get()));
    }
    if (after.isPresent()) {
      append(LogRecord.of(LogRecord.CREATED, LogRecord.NOT_NEEDED, path, ""));
      logResult(path, after.get());
      if (after.get().isFolder()) {
        compareFolder(clone, false, path, after, false);
      }
    }
  }

  private void compareAlike(FilePath clone, Stat before, FilePath path, Stat after, boolean moved)
      throws IOException {
    boolean sameMode = before.permissions() == after.permissions();
    boolean touched = after.changed() >= start;
    if (after.isFolder()) {
      if (!sameMode) {
        append(LogRecord.of(LogRecord.METADATA, LogRecord.NOT_NEEDED, path, "", before));
        logResult(path, after);
      }
      // A new entry sets a folder's mtime and ctime, and a rename of the folder only its ctime.
      boolean renamed = touched && after.changed() != after.modified();
      compareFolder(clone, true, path, Optional.of(after), moved || renamed);
    } else if (!sameMode
        || before.size() != after.size()
        || ((touched || moved || before.modified() != after.modified())
            && !FileContents.equal(clone, path))) {
      append(LogRecord.of(LogRecord.WRITTEN, save(clone, before), path, "", before));
      logResult(path, after);
    }
  }

  private void compareFolder(
      FilePath clone, boolean wasFolder, FilePath path, Optional<Stat> now, boolean moved)
      throws IOException {
    try (OpenedFolders opened = new OpenedFolders()) {
      if (now.isPresent()
          && now.get().owner() == CurrentProcess.uid()
          && (now.get().mode() & 0500) != 0500) {
        opened.open(path, now.get().mode(), 0700);
      }
      Set<String> old = wasFolder ? names(NoFollowFiles.list(clone)) : Set.of();
      Set<String> present = now.isPresent() ? names(NoFollowFiles.listIfPossible(path)) : Set.of();
      Set<String> all = new TreeSet<>(old);
      all.addAll(present);
      for (String name : all) {
        Optional<Stat> before = wasFolder ? Stat.of(clone.child(name)) : Optional.empty();
        Optional<Stat> after = now.flatMap(_ -> Stat.of(path.child(name)));
        // The listing and stat disagree if only a name's case changed, or the path is too long.
        if (old.contains(name) == before.isPresent()
            && !skipped.contains(path.child(name))
            && !isMountPoint(after, now)) {
          compare(clone.child(name), before, path.child(name), after, moved);
        }
      }
      if (all.contains(RefFiles.HEAD)) {
        logRefs(path, refs(clone, old), refs(path, present));
      }
    }
  }

  private static Set<String> names(List<NoFollowFiles.Entry> entries) {
    return entries.stream().map(NoFollowFiles.Entry::name).collect(Collectors.toSet());
  }

  private static boolean isMountPoint(Optional<Stat> entry, Optional<Stat> folder) {
    return entry.isPresent()
        && entry.get().isFolder()
        && entry.get().device() != folder.orElseThrow().device();
  }

  /** Empty if the refs are damaged, which leaves their files to be undone as files. */
  private static Optional<Map<String, String>> refs(FilePath folder, Set<String> names) {
    try {
      return Optional.of(
          names.contains(RefFiles.HEAD) && RefFiles.isGitFolder(folder)
              ? RefStore.of(folder).values()
              : Map.of());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private void logRefs(
      FilePath git, Optional<Map<String, String>> before, Optional<Map<String, String>> after)
      throws Errno {
    if (before.isEmpty() || after.isEmpty()) {
      return;
    }
    // A remote's come first, since NewCommits knows what was fetched by that.
    Set<String> names =
        new TreeSet<>(
            Comparator.comparing((String name) -> !name.startsWith("refs/remotes/"))
                .thenComparing(Comparator.naturalOrder()));
    names.addAll(before.get().keySet());
    names.addAll(after.get().keySet());
    for (String name : names) {
      Optional<String> was = Optional.ofNullable(before.get().get(name));
      Optional<String> is = Optional.ofNullable(after.get().get(name));
      if (!was.equals(is)) {
        append(LogRecord.of(new RefUpdate(git, name, was, is)));
      }
    }
  }

  /** Links the clone into the store, which has its only name once the checkpoint is removed. */
  private long save(FilePath clone, Stat stat) throws Errno {
    if (stat.isFolder()) {
      return LogRecord.NOT_NEEDED;
    }
    FilePath version = store.child(Long.toString(++saved));
    if (!NoFollowDirs.tryHardLink(clone, version)) {
      Darwin.cloneTree(clone, version);
    }
    return saved;
  }

  /** Clones the run's version too, for a diff or an undo after the user has edited the file. */
  private void logResult(FilePath path, Stat stat) throws Errno {
    append(LogRecord.of(LogRecord.RESULT, 0, path, "", stat));
    if (!stat.isFile() || path.toString().contains("/.git/objects/")) {
      return;
    }
    try {
      Darwin.cloneTree(path, store.child(Long.toString(++saved)));
    } catch (Errno _) {
      return; // the file itself serves for as long as it stays
    }
    if (Stat.of(path).filter(stat::equals).isPresent()) {
      append(LogRecord.of(LogRecord.RESULT_COPY, saved, path, "", stat));
    }
  }

  private void append(LogRecord record) throws Errno {
    log.write(record.encode());
  }

  /** Sockets and pipes have no content to lose. */
  private static boolean isKept(Stat stat) {
    return stat.isFolder() || stat.isFile() || stat.kind() == Stat.Kind.LINK;
  }
}
