package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.RefFiles;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Project;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Shows the changes of a live run. Overlayfs forbids changing a mounted layer from outside, so a
 * copy is normalized and compared instead.
 */
public final class LiveLayers {
  /** A larger file becomes a sparse file of its size, unless it holds git's refs or index. */
  private static final long MAX_COPIED = 1 << 20;

  private final FilePath sparseDraft;
  private final Map<FilePath, FilePath> originals = new HashMap<>();
  private final List<String> notes = new ArrayList<>();

  private LiveLayers(FilePath scratch) {
    this.sparseDraft = scratch.child("sparse");
  }

  /** It needs no lock. The versions can be read for as long as the scratch folder stays. */
  public static ChangeSet peek(Project project, String heldName, FilePath scratch) {
    FilePath live = ChangeStore.folderOf(project, heldName);
    FilePath copy = scratch.child(heldName);
    LiveLayers copier = new LiveLayers(scratch);
    try {
      NoFollowFiles.makeFolders(copy);
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(live)) {
        if (entry.kind() == Stat.Kind.FILE || Set.of("base", "launch").contains(entry.name())) {
          copier.copy(live.child(entry.name()), copy.child(entry.name()), true);
        }
      }
      ChangeStore store = ChangeStore.ofCopy(project, copy);
      for (UpperDir dir : store.layers()) {
        NoFollowFiles.makeFolders(dir.store());
        copier.copy(dir.upper().moved(copy, live), dir.upper(), false);
      }
      copier.copy(StoredGitEdits.placeIn(live), StoredGitEdits.placeIn(copy), true);
      ChangeSet set = store.compare().changeSet();
      copier.notes.addAll(set.notes());
      List<PathChange> changes =
          set.changes().stream().map(copier::restored).flatMap(Optional::stream).toList();
      return new ChangeSet(set.run(), set.project(), changes, copier.notes);
    } catch (IOException e) {
      throw new BermException(
          "copy the changes of run " + heldName + " to " + scratch,
          e,
          "make room there, or wait until the run ends");
    }
  }

  /** Skips entries that the run removes meanwhile. */
  private void copy(FilePath from, FilePath to, boolean whole) throws IOException {
    Optional<Stat> found = Stat.of(from).filter(_ -> !OverlayNormalizer.isTooDeep(to));
    try {
      if (found.isPresent()) {
        switch (found.get().kind()) {
          case FOLDER -> copyFolder(from, found.get(), to, whole);
          case DEVICE -> NoFollowDirs.makeWhiteout(to);
          case FILE, LINK -> copyFile(from, found.get(), to, whole);
          default -> {}
        }
      }
    } catch (Errno e) {
      if (e.number() == Errno.EACCES) {
        notes.add(from + " is closed, and can be shown only when the run has ended");
      } else if (Stat.of(from).equals(found)) {
        throw e;
      }
    }
  }

  private void copyFolder(FilePath from, Stat stat, FilePath to, boolean whole) throws IOException {
    List<NoFollowFiles.Entry> entries = NoFollowFiles.list(from);
    NoFollowDirs.makeFolder(to);
    if (NoFollowDirs.isOpaque(from)) {
      NoFollowDirs.setOpaque(to, true);
    }
    for (NoFollowFiles.Entry entry : entries) {
      String name = entry.name();
      boolean storesRefs = RefFiles.TOPS.contains(name) && from.toString().contains(".git");
      copy(from.child(name), to.child(name), whole || storesRefs || GitPathKind.isIndex(name));
    }
    NoFollowDirs.setMode(to, stat.permissions());
  }

  private void copyFile(FilePath from, Stat stat, FilePath to, boolean whole) throws IOException {
    if (whole || stat.size() <= MAX_COPIED) {
      FileContents.copy(from, to, stat.permissions());
      return;
    }
    try (RandomAccessFile file = new RandomAccessFile(sparseDraft.nio().toFile(), "rw")) {
      file.setLength(stat.size());
      file.writeLong(ThreadLocalRandom.current().nextLong()); // so that it equals no other file
    }
    NoFollowDirs.setMode(sparseDraft, stat.permissions());
    NoFollowDirs.move(sparseDraft, to);
    originals.put(to, from);
  }

  /** Puts the layer's file in place of its sparse copy. Empty if the file is unchanged. */
  private Optional<PathChange> restored(PathChange change) {
    FilePath original = change.after().map(own -> originals.get(own.content())).orElse(null);
    if (original == null) {
      return Optional.of(change);
    }
    FileVersion own = change.after().orElseThrow();
    Optional<FileVersion> after =
        Optional.of(new FileVersion(own.kind(), own.mode(), own.size(), original));
    return Optional.of(change.withVersions(change.before(), after))
        .filter(_ -> !change.same(change.before(), after));
  }
}
