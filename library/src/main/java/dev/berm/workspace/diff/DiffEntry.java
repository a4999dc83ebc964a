package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * One entry of a report: a change, or a deletion and an addition that make a rename.
 *
 * @param source the deletion of a rename, else the change itself
 * @param edited whether both sides exist, are of one kind, and differ in content
 */
record DiffEntry(PathChange source, PathChange change, boolean edited) {
  /** What happened, in the words of the summary. */
  enum Action {
    ADDED,
    EDITED,
    DELETED,
    RENAMED,
    REPLACED,
    MODE;

    String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static DiffEntry of(PathChange change) {
    if (change.before().isEmpty() || change.after().isEmpty()) {
      return new DiffEntry(change, change, false);
    }
    FileVersion before = change.before().get();
    FileVersion after = change.after().get();
    // A change that left the mode alone must be to the content, so most need no reading.
    boolean edited =
        before.kind() == after.kind()
            && !after.isFolder()
            && (before.mode() == after.mode() || !DiffContent.same(before, after));
    return new DiffEntry(change, change, edited);
  }

  FilePath path() {
    return change.path();
  }

  Optional<FileVersion> before() {
    return source.before();
  }

  Optional<FileVersion> after() {
    return change.after();
  }

  boolean isRename() {
    return !source.path().equals(change.path());
  }

  boolean isFolder() {
    return isFolder(change);
  }

  /** Whether there is nothing but a folder on either side. */
  static boolean isFolder(PathChange change) {
    return (change.before().isEmpty() || change.before().get().isFolder())
        && (change.after().isEmpty() || change.after().get().isFolder());
  }

  Action action() {
    if (isRename()) {
      return Action.RENAMED;
    }
    if (before().isEmpty() || after().isEmpty()) {
      return before().isEmpty() ? Action.ADDED : Action.DELETED;
    }
    return before().get().kind() != after().get().kind()
        ? Action.REPLACED
        : edited ? Action.EDITED : Action.MODE;
  }

  /** What a patch can say of this. Git writes a change of kind as a deletion and an addition. */
  List<FilePair> pairs() {
    Optional<FileVersion> before = before().filter(DiffEntry::hasContent);
    Optional<FileVersion> after = after().filter(DiffEntry::hasContent);
    if (before.isPresent() && after.isPresent() && before.get().kind() != after.get().kind()) {
      return List.of(new FilePair(before, Optional.empty()), new FilePair(Optional.empty(), after));
    }
    return before.isEmpty() && after.isEmpty() ? List.of() : List.of(new FilePair(before, after));
  }

  static boolean hasContent(FileVersion version) {
    return version.kind() == Stat.Kind.FILE || version.kind() == Stat.Kind.LINK;
  }

  /** Counts by action, as in "2 added, 1 deleted". */
  static String tally(List<DiffEntry> entries) {
    Map<Action, Integer> counts = new EnumMap<>(Action.class);
    entries.forEach(entry -> counts.merge(entry.action(), 1, Integer::sum));
    StringJoiner text = new StringJoiner(", ");
    counts.forEach((action, count) ->
        text.add(count + " " + (action == Action.MODE ? "with a new mode" : action.word())));
    return text.toString();
  }
}
