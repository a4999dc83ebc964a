package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefUpdate;
import dev.berm.git.format.RefView;
import dev.berm.os.FileContents;
import dev.berm.os.Sha256;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
    for (RefUpdate update : net(updates)) {
      if (!parts.isAddedOrRemoved(update.gitFolder()) && !GitPlan.isScratch(update.name())) {
        FilePath path = update.gitFolder().resolve(update.name());
        refs.remove(path);
        if (!update.before().equals(update.after())) {
          FilePath git = parts.outermost(update.gitFolder());
          Optional<FileVersion> before = version(update.before(), scratch);
          refs.put(path, PathChange.inGit(git, path, before, version(update.after(), scratch)));
        }
      }
    }
    shown.addAll(refs.values());
    shown.sort(PathChange.BY_PATH);
    return shown;
  }

  /** One update for each ref, from its first value to its last, which may be the same. */
  public static Collection<RefUpdate> net(List<RefUpdate> updates) {
    Map<FilePath, RefUpdate> byRef = new LinkedHashMap<>();
    for (RefUpdate update : updates) {
      byRef.merge(
          update.gitFolder().resolve(update.name()),
          update,
          (first, next) ->
              new RefUpdate(first.gitFolder(), first.name(), first.before(), next.after()));
    }
    return byRef.values();
  }

  /**
   * The updates that no undo has taken back, going by the refs' present values, in order. A ref
   * that the user has moved since keeps them all.
   */
  public static List<RefUpdate> inForce(List<RefUpdate> updates) {
    Map<FilePath, Optional<RefStore>> stores = new HashMap<>();
    Map<FilePath, List<Integer>> byRef = new HashMap<>();
    for (int i = 0; i < updates.size(); i++) {
      FilePath ref = updates.get(i).gitFolder().resolve(updates.get(i).name());
      byRef.computeIfAbsent(ref, _ -> new ArrayList<>()).add(i);
    }
    BitSet inForce = new BitSet();
    inForce.set(0, updates.size());
    for (List<Integer> chain : byRef.values()) {
      RefUpdate last = updates.get(chain.getLast());
      Optional<RefStore> store = stores.computeIfAbsent(last.gitFolder(), RefChanges::read);
      Optional<String> now = store.flatMap(refs -> refs.value(last.name()));
      for (int i = chain.size() - 1; i >= 0 && !now.equals(last.after()); i--) {
        if (updates.get(chain.get(i)).before().equals(now)) {
          chain.subList(i, chain.size()).forEach(inForce::clear);
          break;
        }
      }
    }
    return inForce.stream().mapToObj(updates::get).toList();
  }

  private static Optional<RefStore> read(FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.of(git)));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Git replaces a ref by rename, so the journal has no update for a write in place. */
  private static boolean isWrittenInPlace(PathChange change) {
    Optional<FileVersion> file = change.after().filter(own -> !own.isFolder());
    return file.isPresent() && FileContents.equal(file.get().content(), change.path());
  }

  /** A scratch file with the content that a loose ref of this value has. */
  static Optional<FileVersion> version(Optional<String> value, FilePath scratch)
      throws IOException {
    if (value.isEmpty()) {
      return Optional.empty();
    }
    byte[] content = OsText.encode(value.get() + "\n");
    FilePath file = scratch.child("ref-" + Sha256.hex(content));
    if (Stat.of(file).filter(stat -> stat.size() == content.length).isEmpty()) {
      NoFollowFiles.replace(file, content);
    }
    return Optional.of(new FileVersion(Stat.Kind.FILE, MODE, content.length, file));
  }
}
