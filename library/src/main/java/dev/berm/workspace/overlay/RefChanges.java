package dev.berm.workspace.overlay;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefUpdate;
import dev.berm.os.FileContents;
import dev.berm.os.Sha256;
import dev.berm.workspace.apply.GitPlan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Shows a change to a ref as one to the file that the ref would have if it were loose, so that it
 * can be listed and chosen by path like any other.
 */
public final class RefChanges {
  public static final int MODE = 0644;

  private RefChanges() {}

  /**
   * A run's changes, sorted, with the net change of each ref in place of the files that store refs
   * and reflogs. A git folder that comes or goes whole keeps its files.
   *
   * @param scratch gets the files of the new versions
   */
  public static List<PathChange> shown(
      List<PathChange> fileChanges, List<RefUpdate> updates, FilePath scratch) throws IOException {
    GitChangeClassifier parts = new GitChangeClassifier(fileChanges, updates);
    NavigableMap<FilePath, PathChange> refs = new TreeMap<>();
    List<PathChange> shown = new ArrayList<>();
    for (PathChange change : fileChanges) {
      Optional<FilePath> git =
          parts.owner(change).filter(folder -> !parts.isAddedOrRemoved(folder));
      String name = git.map(change.path()::relativeTo).orElse("");
      if (!RefFiles.isStorage(name)) {
        shown.add(change);
      } else if (RefFiles.isLoose(name) && isWrittenInPlace(change)) {
        refs.put(change.path(), change);
      }
    }
    Map<FilePath, RefUpdate> firsts = new HashMap<>();
    Map<FilePath, RefUpdate> lasts = new HashMap<>();
    for (RefUpdate update : updates) {
      if (!parts.isAddedOrRemoved(update.gitFolder()) && !GitPlan.isScratch(update.name())) {
        firsts.putIfAbsent(update.gitFolder().resolve(update.name()), update);
        lasts.put(update.gitFolder().resolve(update.name()), update);
      }
    }
    for (Map.Entry<FilePath, RefUpdate> first : firsts.entrySet()) {
      FilePath path = first.getKey();
      Optional<String> before = first.getValue().before();
      Optional<String> after = requireNonNull(lasts.get(path)).after();
      refs.remove(path);
      if (!before.equals(after)) {
        Optional<FilePath> outermost = Optional.of(parts.outermost(first.getValue().gitFolder()));
        refs.put(
            path,
            new PathChange(
                path, version(before, scratch), version(after, scratch), outermost, false, false));
      }
    }
    shown.addAll(refs.values());
    shown.sort(Comparator.comparing(PathChange::path));
    return shown;
  }

  /** Such a write is no update, since git never makes one. */
  private static boolean isWrittenInPlace(PathChange change) {
    return change
        .after()
        .filter(own -> !own.isFolder() && FileContents.equal(own.content(), change.path()))
        .isPresent();
  }

  private static Optional<FileVersion> version(Optional<String> value, FilePath scratch)
      throws IOException {
    return value.isEmpty() ? Optional.empty() : Optional.of(version(value.get(), scratch));
  }

  /** A file in a folder for such files, which has the value as a loose ref would. */
  static FileVersion version(String value, FilePath scratch) throws IOException {
    byte[] content = OsText.encode(value + "\n");
    FilePath file = scratch.child("ref-" + Sha256.hex(content));
    if (Stat.of(file).filter(stat -> stat.size() == content.length).isEmpty()) {
      NoFollowFiles.replace(file, out -> out.write(content));
    }
    return new FileVersion(Stat.Kind.FILE, MODE, content.length, file);
  }
}
