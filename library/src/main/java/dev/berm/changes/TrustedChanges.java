package dev.berm.changes;

import dev.berm.provenance.Blob;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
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
   * Judges the changes when their run ends, since only then is it known what the run could write.
   *
   * @param eligible the paths that are protected by default alone
   * @return the changes as they then stand
   */
  public static Comparison judge(Held held, Provenance provenance, Predicate<FilePath> eligible) {
    Comparison before = held.compare();
    Map<FilePath, String> heads = new HashMap<>();
    GitRecord.read(GitRecord.placeIn(held.folder()))
        .folders()
        .forEach((git, edits) -> heads.put(git, edits.to().commit()));
    List<Change> trusted = new ArrayList<>();
    NavigableSet<FilePath> untrusted = new TreeSet<>();
    for (Change change : before.changeSet().changes().reversed()) { // content first
      FilePath path = change.path();
      if (change.guarded()) {
        FilePath next = untrusted.higher(path);
        if ((next == null || !next.within(path))
            && change.gitFolder().isEmpty()
            && eligible.test(path)
            && (isNewFolder(change) || eligible.test(judgedAs(held, path)))
            && isTrusted(change, held, heads, provenance)) {
          trusted.add(change);
        } else {
          untrusted.add(path);
        }
      }
    }
    new VersionList(held.folder().child(FILE)).add(trusted);
    return trusted.isEmpty() ? before : held.compare();
  }

  /** A link is never: it would make the host run whatever the layer has at its target. */
  private static boolean isTrusted(
      Change change, Held held, Map<FilePath, String> heads, Provenance provenance) {
    Optional<Version> after = change.after();
    if (after.isEmpty()) {
      Version before = change.before().orElseThrow();
      return before.isFolder()
          || blob(before)
              .filter(old ->
                  provenance.explainsDeletion(change.path(), old, at -> inLayer(held, at), heads))
              .isPresent();
    }
    if (after.get().isFolder()) {
      return isNewFolder(change);
    }
    return (after.get().mode() & 0402) == 0400
        && blob(after.get())
            .filter(own ->
                provenance.trusts(judgedAs(held, change.path()), own, own.content().length > 0))
            .isPresent();
  }

  private static boolean isNewFolder(Change change) {
    return change.before().isEmpty() && Version.isFolder(change.after());
  }

  /** A work tree that only the layer has is taken for a copy of the project's. */
  private static FilePath judgedAs(Held held, FilePath path) {
    FilePath root = held.project().root();
    for (FilePath top = path.parent(); top.within(root) && !top.equals(root); top = top.parent()) {
      if (Stat.exists(inLayer(held, top.child(".git")))) {
        return Stat.exists(top) ? path : root.resolve(path.relativeTo(top));
      }
    }
    return path;
  }

  /** The held copy may lack its mode. */
  private static Optional<Blob> blob(Version version) {
    Blob.Kind kind = Blob.Kind.ofFile(version.mode());
    return version.kind() == Stat.Kind.FILE
        ? Blob.read(version.content()).map(read -> new Blob(kind, read.content()))
        : Optional.empty();
  }

  private static FilePath inLayer(Held held, FilePath path) {
    return held.layerOf(path)
        .filter(layer -> layer.nearest(path).equals(path))
        .map(layer -> layer.held(path))
        .filter(own -> !Stat.is(own, Stat.Kind.LINK))
        .orElse(path);
  }

  /** Takes the need for consent off the versions that were found to be trusted. */
  static void release(Held held, List<Change> changes) {
    VersionList trusted = new VersionList(held.folder().child(FILE));
    changes.replaceAll(change ->
        change.guarded() && trusted.has(change)
            ? new Change(
                change.path(),
                change.before(),
                change.after(),
                change.gitFolder(),
                false,
                change.conflict())
            : change);
  }
}
