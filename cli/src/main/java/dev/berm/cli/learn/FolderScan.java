package dev.berm.cli.learn;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a folder holds that bears on granting it, from a bounded breadth-first search.
 *
 * @param settings something in it that a program outside would run, or read as settings
 * @param whole whether the search came to the end
 */
record FolderScan(List<FilePath> credentials, Optional<FilePath> settings, boolean whole) {
  private static final int MAX_ENTRIES = 200_000;

  /** Other people's code is full of sample keys. */
  private static final Set<String> SKIPPED = Set.of(".git", "node_modules", "site-packages");

  static FolderScan of(FilePath top, KnownPaths paths) {
    List<FilePath> credentials = new ArrayList<>();
    Optional<FilePath> settings = Optional.empty();
    Deque<FilePath> pending = new ArrayDeque<>(List.of(top));
    for (int seen = 0; seen < MAX_ENTRIES && !pending.isEmpty(); ) {
      FilePath folder = pending.removeFirst();
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        seen++;
        FilePath path = folder.child(entry.name());
        boolean isFolder = entry.kind() == Stat.Kind.FOLDER;
        if (settings.isEmpty() && paths.isSettings(path)) {
          settings = Optional.of(path);
        }
        if (entry.kind() != Stat.Kind.LINK && paths.isCredential(path, isFolder)) {
          credentials.add(path);
        } else if (isFolder && !SKIPPED.contains(entry.name())) {
          pending.add(path);
        }
      }
    }
    return new FolderScan(credentials.stream().sorted().toList(), settings, pending.isEmpty());
  }
}
