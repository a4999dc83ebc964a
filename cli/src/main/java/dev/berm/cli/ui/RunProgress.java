package dev.berm.cli.ui;

import dev.berm.os.Ellipsis;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunJournal;
import dev.berm.workspace.journal.RunLookup;
import dev.berm.workspace.journal.RunStep;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the list says of each run's work: its latest step, and what it has changed and holds. */
final class RunProgress {
  private static final int MAX_COMMAND = 300;

  private final BackgroundCache<Map<String, Object>> journals = new BackgroundCache<>(Map.of());
  private final BackgroundCache<Map<String, Boolean>> holdings = new BackgroundCache<>(Map.of());
  private final Object changesLock;

  /** Without the lock, a store that another request has open would count as holding changes. */
  RunProgress(Object changesLock) {
    this.changesLock = changesLock;
  }

  /** The run's summary, with what is known of its work so far. */
  Map<String, Object> describe(Runs.Entry run) {
    Map<String, Object> all = new LinkedHashMap<>(run.summary());
    run.project()
        .ifPresent(project ->
            all.putAll(journals.get(run.id(), !run.isLive(), () -> journal(project, run.id()))));
    held(run).ifPresent(why -> all.put("held", why));
    return all;
  }

  /** "undone" if an undo took away what the run holds, else "held"; empty if it holds nothing. */
  Optional<String> held(Runs.Entry run) {
    return run.project()
        .map(project ->
            holdings.get(project.root().toString(), false, () -> holding(project)).get(run.id()))
        .map(undone -> undone ? "undone" : "held");
  }

  void changed(Runs.Entry run) {
    run.project().ifPresent(project -> holdings.expire(project.root().toString()));
  }

  private static Map<String, Object> journal(Project project, String run) {
    Optional<RunJournal> journal = RunJournal.read(project, run);
    List<RunStep> steps = journal.map(RunJournal::steps).orElse(List.of());
    return Json.object(
        "steps", steps.size(),
        "step", steps.isEmpty() ? null : Ellipsis.truncate(steps.getLast().title(), MAX_COMMAND),
        "changed", journal.flatMap(RunJournal::summary).orElse(null));
  }

  private Map<String, Boolean> holding(Project project) {
    synchronized (changesLock) {
      return RunLookup.holding(project);
    }
  }
}
