package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * The changes to protected files in a layer that the write gate would have let through, such as
 * those of a checkout. They need no consent.
 */
public final class TrustedChanges {
  private static final String FILE = "trusted.json";

  private TrustedChanges() {}

  /**
   * Records the trusted changes. Call this as their run ends, while its grants are still known.
   *
   * @param eligible the paths that are protected by default alone
   * @return the changes as they then stand
   */
  public static OverlayDiff evaluate(
      ChangeStore store, Provenance provenance, Predicate<FilePath> eligible) {
    OverlayDiff before = store.compare();
    Map<FilePath, String> heads = new HashMap<>();
    StoredGitEdits.read(StoredGitEdits.placeIn(store.folder()))
        .folders()
        .forEach((git, edits) -> heads.put(git, edits.to().commit()));
    List<PathChange> trusted = new ArrayList<>();
    NavigableSet<FilePath> untrusted = new TreeSet<>();
    for (PathChange change : before.changeSet().changes().reversed()) { // content first
      FilePath path = change.path();
      if (change.needsConsent()) {
        FilePath next = untrusted.higher(path);
        if ((next == null || !next.within(path))
            && change.gitFolder().isEmpty()
            && eligible.test(path)
            && (isNewFolder(change) || eligible.test(equivalentPath(store, path)))
            && isTrusted(change, store, heads, provenance)) {
          trusted.add(change);
        } else {
          untrusted.add(path);
        }
      }
    }
    new VersionList(store.folder().child(FILE)).add(trusted);
    return trusted.isEmpty() ? before : store.compare();
  }

  /** A symbolic link is never trusted: the host would run whatever the layer has at its target. */
  private static boolean isTrusted(
      PathChange change, ChangeStore store, Map<FilePath, String> heads, Provenance provenance) {
    Optional<FileVersion> after = change.after();
    if (after.isEmpty()) {
      FileVersion before = change.before().orElseThrow();
      return before.isFolder()
          || blob(before)
              .filter(old ->
                  provenance.explainsDeletion(change.path(), old, at -> inLayer(store, at), heads))
              .isPresent();
    }
    if (after.get().isFolder()) {
      return isNewFolder(change);
    }
    return (after.get().mode() & 0402) == 0400
        && blob(after.get())
            .filter(own ->
                provenance.trusts(
                    equivalentPath(store, change.path()), own, own.content().length > 0))
            .isPresent();
  }

  private static boolean isNewFolder(PathChange change) {
    return change.before().isEmpty() && FileVersion.isFolder(change.after());
  }

  /** A work tree that only the layer has is taken for a copy of the project's. */
  private static FilePath equivalentPath(ChangeStore store, FilePath path) {
    FilePath root = store.project().root();
    for (FilePath top = path.parent(); top.within(root) && !top.equals(root); top = top.parent()) {
      if (Stat.exists(inLayer(store, top.child(".git")))) {
        return Stat.exists(top) ? path : root.resolve(path.relativeTo(top));
      }
    }
    return path;
  }

  /** Takes the version's mode, since {@link SavedPermissions} may have changed the file's. */
  private static Optional<Blob> blob(FileVersion version) {
    Blob.Kind kind = Blob.Kind.ofFile(version.mode());
    return version.isFile()
        ? Blob.read(version.content()).map(read -> new Blob(kind, read.content()))
        : Optional.empty();
  }

  private static FilePath inLayer(ChangeStore store, FilePath path) {
    return store
        .layerOf(path)
        .filter(dir -> dir.has(path))
        .map(dir -> dir.pathOf(path))
        .filter(own -> !Stat.is(own, Stat.Kind.LINK))
        .orElse(path);
  }

  /** Clears the need for consent on the versions that {@link #evaluate} recorded. */
  static void waiveConsent(ChangeStore store, List<PathChange> changes) {
    VersionList trusted = new VersionList(store.folder().child(FILE));
    changes.replaceAll(
        change -> change.needsConsent() && trusted.has(change) ? change.withoutConsent() : change);
  }
}
