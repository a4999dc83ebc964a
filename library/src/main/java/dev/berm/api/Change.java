package dev.berm.api;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.workspace.overlay.PathChange;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** What a run did to one path, or an undo would do. A rename is a deletion and an addition. */
public final class Change {
  /** How the path differs from what the run found. */
  public enum Kind {
    /** It was not there. */
    ADDED,
    /** Its content, mode or type is another. */
    MODIFIED,
    /** It is gone. */
    DELETED
  }

  final PathChange change;
  private final FilePath project;

  Change(PathChange change, FilePath project) {
    this.change = change;
    this.project = project;
  }

  static List<Change> wrap(List<PathChange> changes, FilePath project) {
    return changes.stream().map(change -> new Change(change, project)).toList();
  }

  /** The present state of each chosen one, which an earlier apply or discard may have changed. */
  static List<PathChange> among(List<PathChange> all, Collection<Change> chosen, String otherwise) {
    Set<FilePath> paths = new HashSet<>();
    chosen.forEach(change -> paths.add(change.change.path()));
    List<PathChange> found = all.stream().filter(change -> paths.contains(change.path())).toList();
    if (found.size() < paths.size()) {
      throw new BermException(
          "nothing was changed: some of those changes are " + otherwise + "; list them again");
    }
    return found;
  }

  /** {@return the host's path, which may lie in a writable grant outside the project} */
  public Path path() {
    return change.path().nio();
  }

  /** {@return the path as {@link HeldChanges#report} spells it, whatever the locale} */
  public String name() {
    return change.path().shownFrom(project);
  }

  /** {@return what happened to it} */
  public Kind kind() {
    return change.before().isEmpty()
        ? Kind.ADDED
        : change.after().isEmpty() ? Kind.DELETED : Kind.MODIFIED;
  }

  /** {@return whether it is a folder, or was before its deletion} Its content has changes too. */
  public boolean isFolder() {
    return change.after().or(change::before).orElseThrow().isFolder();
  }

  /** {@return whether it is a symbolic link, or was before its deletion} */
  public boolean isLink() {
    return change.after().or(change::before).orElseThrow().kind() == Stat.Kind.LINK;
  }

  /** {@return whether it is one of git's own files} */
  public boolean isInGitFolder() {
    return change.gitFolder().isPresent();
  }

  /** {@return whether your machine may run what it says, as with a git hook} */
  public boolean isProtected() {
    return change.needsConsent();
  }

  /** {@return whether the host has changed the path too} */
  public boolean isConflict() {
    return change.conflict();
  }

  @Override
  public String toString() {
    return kind().name().toLowerCase(Locale.ROOT) + " " + TerminalEscaper.escape(name());
  }
}
