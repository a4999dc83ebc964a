package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.RefUpdate;
import dev.berm.os.Ellipsis;
import dev.berm.os.FileContents;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.RefChanges;
import dev.berm.workspace.overlay.TextMerge;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Stream;

/** What a run changed in place and is not undone, for showing. The user's edits are left out. */
final class InPlaceChanges {
  private static final int MAX_NAMED = 5;

  private final RunJournal journal;
  private final VersionLookup lookup;
  private final FilePath scratch;
  private final List<PathChange> changes = new ArrayList<>();
  private final List<FilePath> unshown = new ArrayList<>();
  private final List<FilePath> withOtherAttributes = new ArrayList<>();

  /** The versions can be read for as long as the scratch folder stays. */
  InPlaceChanges(RunJournal journal, FilePath scratch) {
    this.journal = journal;
    this.lookup = new VersionLookup(journal);
    this.scratch = scratch;
  }

  ChangeSet compareAll() {
    try {
      for (FilePath path : journal.paths()) {
        compare(path);
      }
      List<RefUpdate> updates = RefChanges.inForce(journal.refUpdatesAfter(0));
      List<PathChange> shown = withoutGitHousekeeping(RefChanges.shown(changes, updates, scratch));
      return new ChangeSet(journal.run(), journal.project.root(), shown, notes());
    } catch (IOException e) {
      throw new BermException(
          "compare the changes of run " + journal.run(),
          e,
          "make room in " + journal.project.state());
    }
  }

  private void compare(FilePath path) throws IOException {
    List<PathEdit> all = journal.history(path);
    int unmarked = journal.unmarked(path, all);
    if (unmarked == 0) {
      return;
    }
    OptionalInt inForce = lookup.editsInEffect(path, all, unmarked, lookup.onHost(path));
    List<PathEdit> edits = all.subList(0, inForce.orElse(unmarked));
    if (edits.isEmpty()) {
      return;
    }
    FileState first = edits.getFirst().before;
    FileState last = edits.getLast().after;
    Optional<FileVersion> before = lookup.find(path, first);
    Optional<FileVersion> after = lookup.find(path, last);
    Optional<FilePath> git =
        journal.gitFolder(path, first.isFolder() || FileVersion.isFolder(after));
    if (first.exists() != before.isPresent() || last.exists() != after.isPresent()) {
      if (git.isEmpty() && first.differsFrom(last)) {
        unshown.add(path);
      }
      return;
    }
    boolean conflict = inForce.isEmpty();
    for (int i = 1; i < edits.size() && git.isEmpty(); i++) {
      if (edits.get(i).followsUser) {
        conflict = true;
        before = withUsersEdit(path, before, edits.get(i - 1).after, edits.get(i).before);
      }
    }
    if (!VersionLookup.same(path, before, after)) {
      changes.add(new PathChange(path, before, after, git, false, conflict && git.isEmpty()));
    } else if (git.isEmpty()
        && before.isPresent()
        && after.isPresent()
        && !FileContents.sameAttributes(before.get().content(), after.get().content())) {
      withOtherAttributes.add(path);
    }
  }

  /** Merges a user's edit between two of the run's into the old side, so the diff omits it. */
  private Optional<FileVersion> withUsersEdit(
      FilePath path, Optional<FileVersion> before, FileState from, FileState to)
      throws IOException {
    List<FileVersion> sides =
        Stream.of(lookup.find(path, from), before, lookup.find(path, to))
            .flatMap(Optional::stream)
            .toList();
    Optional<byte[]> text = sides.size() == 3 ? TextMerge.merge(sides) : Optional.empty();
    if (text.isEmpty()) {
      return before;
    }
    FilePath merged = scratch.child("merged-" + changes.size());
    return Optional.of(FileVersion.write(merged, text.get(), sides.get(1).mode()));
  }

  /** An undo leaves objects, logs and scratch files, which by themselves are no change. */
  private static List<PathChange> withoutGitHousekeeping(List<PathChange> changes) {
    Set<FilePath> changed = new HashSet<>();
    for (PathChange change : changes) {
      change.gitFolder().filter(git -> !isHousekeeping(change, git)).ifPresent(changed::add);
    }
    return changes.stream()
        .filter(change -> change.gitFolder().map(changed::contains).orElse(true))
        .toList();
  }

  private static boolean isHousekeeping(PathChange change, FilePath git) {
    GitPathKind kind = change.gitKind();
    return kind == GitPathKind.OBJECT
        || kind == GitPathKind.SCRATCH
        || change.path().toString().indexOf("/logs/", git.toString().length()) >= 0
        || (!change.path().equals(git)
            && change.after().or(change::before).orElseThrow().isFolder());
  }

  private List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (!unshown.isEmpty()) {
      notes.add(
          "the run also changed %s, which cannot be shown: too large to save, or changed again since"
              .formatted(named(unshown)));
    }
    if (!withOtherAttributes.isEmpty()) {
      notes.add(
          "the run changed the ACL, group or other attributes of " + named(withOtherAttributes));
    }
    return notes;
  }

  private String named(List<FilePath> paths) {
    FilePath root = journal.project.root();
    Stream<String> names =
        paths.stream().map(path -> path.equals(root) ? root.toString() : path.shownFrom(root));
    return Ellipsis.join(names.toList(), MAX_NAMED);
  }
}
