package dev.berm.api;

import dev.berm.core.os.FilePath;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.diff.DiffReport;
import dev.berm.workspace.journal.RunChanges;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeSetDigest;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A run's changes at one moment, for reading. Close it soon, since an apply may wait for that. One
 * thread should use it at a time.
 */
public final class Diff implements AutoCloseable {
  private final HostEnvironment host;
  private final boolean held;
  private final RunChanges opened;
  private final List<ChangeSet> sets = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  Diff(HostEnvironment host, Project project, String run, boolean held) {
    CrashRecovery.run(host, project, notes::add);
    this.host = host;
    this.held = held;
    this.opened = held ? RunChanges.held(host, project, run) : RunChanges.made(project, run);
    for (RunChanges.Section part : opened.parts()) {
      sets.add(new ChangeSet(run, project.root(), part.set().changes(), part.set().notes()));
      notes.addAll(part.set().notes());
    }
    if (sets.isEmpty()) {
      sets.add(new ChangeSet(run, project.root(), List.of(), List.of()));
    }
  }

  /** {@return the changes, sorted by path} */
  public List<Change> list() {
    return sets.stream()
        .flatMap(set -> Change.wrap(set.changes(), set.project()).stream())
        .sorted(Comparator.comparing(change -> change.change.path()))
        .toList();
  }

  /** {@return what the user should know, such as that a file was too large to save} */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** {@return the JSON of {@code berm diff --all --json}, with {@code --stat}'s counts if asked} */
  public String report(boolean withCounts) {
    return Json.write(DiffReport.json(sets.stream().map(this::report).toList(), withCounts));
  }

  private DiffReport report(ChangeSet set) {
    return new DiffReport(host, set, List.of(FilePath.ROOT), held);
  }

  /** {@return the changes at those ones' paths as a patch for reading, cut after so many bytes} */
  public String patch(Collection<Change> changes, int maxBytes) {
    Set<FilePath> paths =
        changes.stream().map(change -> change.change.path()).collect(Collectors.toSet());
    List<PathChange> found =
        list().stream()
            .map(change -> change.change)
            .filter(change -> paths.contains(change.path()))
            .toList();
    ChangeSet first = sets.getFirst();
    return report(new ChangeSet(first.run(), first.project(), found, List.of())).excerpt(maxBytes);
  }

  /** {@return a text that changes when the run changes a file, other than one of git's own} */
  public String fingerprint() {
    return ChangeSetDigest.ofResults(sets);
  }

  @Override
  public void close() {
    opened.close();
  }
}
