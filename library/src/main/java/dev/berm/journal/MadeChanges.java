package dev.berm.journal;

import dev.berm.BermException;
import dev.berm.backend.RunFolder;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.RefChanges;
import dev.berm.changes.TextMerge;
import dev.berm.changes.UpdatesInForce;
import dev.berm.changes.Version;
import dev.berm.git.GitFile;
import dev.berm.host.Project;
import dev.berm.sys.Contents;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a run changed in place and is not undone, for showing. What the user changed is left out.
 * The versions can be read until this is closed.
 */
public final class MadeChanges implements AutoCloseable {
  private static final int MAX_NAMED = 5;

  private final Project project;
  private final List<Change> changes = new ArrayList<>();
  private final List<FilePath> unshown = new ArrayList<>();
  private final List<FilePath> withOtherAttributes = new ArrayList<>();
  private final RunFolder scratch;
  private final ChangeSet set;

  public MadeChanges(RunJournal journal) {
    project = journal.project;
    scratch = new RunFolder(project);
    try {
      Versions versions = new Versions(journal);
      for (FilePath path : journal.paths()) {
        compare(path, journal, versions);
      }
      List<Change> shown =
          RefChanges.shown(changes, UpdatesInForce.of(journal.refUpdatesAfter(0)), scratch.path());
      set = new ChangeSet(journal.run(), project.root(), withoutLeftovers(shown), notes());
      changes.clear();
    } catch (IOException e) {
      scratch.close();
      throw new BermException(
          "compare the changes of run " + journal.run(), e, "make room in " + project.state());
    } catch (RuntimeException e) {
      scratch.close();
      throw e;
    }
  }

  public ChangeSet changeSet() {
    return set;
  }

  private void compare(FilePath path, RunJournal journal, Versions versions) throws IOException {
    List<Edit> all = journal.history(path);
    int unmarked = journal.unmarked(path, all);
    if (unmarked == 0) {
      return;
    }
    OptionalInt inForce = versions.editsInForce(path, all, unmarked, versions.onHost(path));
    List<Edit> edits = all.subList(0, inForce.orElse(unmarked));
    if (edits.isEmpty()) {
      return;
    }
    FileState first = edits.getFirst().before;
    FileState last = edits.getLast().after;
    Optional<Version> before = first.exists() ? versions.find(path, first) : Optional.empty();
    Optional<Version> after = last.exists() ? versions.find(path, last) : Optional.empty();
    Optional<FilePath> git =
        journal.gitFolder(path, first.isFolder() || after.filter(Version::isFolder).isPresent());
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
        before = withUsersEdit(path, before, edits.get(i - 1).after, edits.get(i).before, versions);
      }
    }
    if (!Versions.same(path, before, after)) {
      changes.add(new Change(path, before, after, git, false, conflict && git.isEmpty()));
    } else if (git.isEmpty()
        && before.isPresent()
        && after.isPresent()
        && !Contents.sameAttributes(before.get().content(), after.get().content())) {
      withOtherAttributes.add(path);
    }
  }

  /** Adds an edit that the user made between two of the run's to the side that shows as before. */
  private Optional<Version> withUsersEdit(
      FilePath path, Optional<Version> before, FileState from, FileState to, Versions versions)
      throws IOException {
    List<Version> sides =
        Stream.of(versions.find(path, from), before, versions.find(path, to))
            .flatMap(Optional::stream)
            .toList();
    Optional<byte[]> text = sides.size() == 3 ? TextMerge.merge(sides) : Optional.empty();
    if (text.isEmpty()) {
      return before;
    }
    FilePath merged = scratch.path().child("merged-" + changes.size());
    ExactFiles.replace(merged, file -> file.write(text.get()));
    return Optional.of(new Version(Stat.Kind.FILE, sides.get(1).mode(), text.get().length, merged));
  }

  /** An undo leaves objects, logs and scratch files, which by themselves are no change. */
  private static List<Change> withoutLeftovers(List<Change> changes) {
    Set<FilePath> changed = new HashSet<>();
    for (Change change : changes) {
      change.gitFolder().filter(git -> !isLeftover(change, git)).ifPresent(changed::add);
    }
    return changes.stream()
        .filter(change -> change.gitFolder().map(changed::contains).orElse(true))
        .toList();
  }

  private static boolean isLeftover(Change change, FilePath git) {
    GitFile kind = RunJournal.kindInGit(change.path(), git);
    return kind == GitFile.OBJECT
        || kind == GitFile.SCRATCH
        || change.path().toString().indexOf("/logs/", git.toString().length()) >= 0
        || (!change.path().equals(git)
            && change.after().or(change::before).orElseThrow().isFolder());
  }

  private List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (!unshown.isEmpty()) {
      notes.add(
          "the run also changed "
              + named(unshown)
              + ", which cannot be shown: too large to save, or changed again since");
    }
    if (!withOtherAttributes.isEmpty()) {
      notes.add(
          "the run changed the ACL, group or other attributes of " + named(withOtherAttributes));
    }
    return notes;
  }

  private String named(List<FilePath> paths) {
    return paths.stream()
            .limit(MAX_NAMED)
            .map(path ->
                path.within(project.root()) && !path.equals(project.root())
                    ? path.relativeTo(project.root())
                    : path.toString())
            .collect(Collectors.joining(", "))
        + (paths.size() > MAX_NAMED ? " and " + (paths.size() - MAX_NAMED) + " more" : "");
  }

  @Override
  public void close() {
    scratch.close();
  }
}
