package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeFolder;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Finds the project and the run whose changes the user means. */
public final class RunLookup {
  private RunLookup() {}

  /** Like {@link Project#locate}, but a work tree still counts once a run has deleted its .git. */
  public static FilePath locateProject(HostEnvironment host, Optional<String> given) {
    FilePath located = Project.locate(host, given);
    if (given.isPresent()
        || (located.equals(host.folder()) && Stat.exists(located.child(".git")))) {
      return located;
    }
    for (FilePath folder = host.folder(); !folder.isRoot(); folder = folder.parent()) {
      FilePath git = folder.child(".git");
      if (JournalFolder.all(new Project(folder, Project.states(host))).stream()
          .anyMatch(journal -> journal.hadGitFolder(git))) {
        return folder;
      }
      if (folder.equals(located) && Stat.exists(git)) {
        break;
      }
    }
    return located;
  }

  /**
   * The project, or the other work tree of its repository in which the run with that name ran. An
   * ambiguous name is left for {@link #find} to report.
   */
  public static Project projectOf(HostEnvironment host, Project here, String start) {
    List<Object> roots =
        RunLog.begun(host).stream()
            .filter(run ->
                run.id().startsWith(ChangeStoreLookup.runOf(start)) && run.isSharedWith(here))
            .<Object>map(run -> run.start().getOrDefault("project", ""))
            .distinct()
            .toList();
    return roots.size() == 1 ? Project.at(host, FilePath.of(roots.getFirst().toString())) : here;
  }

  /**
   * The user's checkout, or one of Berm's work trees if the run that ended last was there.
   *
   * @param onlyHeld whether to pass over the runs that changed files in place
   */
  public static Project latestUsed(HostEnvironment host, Project here, boolean onlyHeld) {
    Optional<Repository> repository = Repository.at(here.root());
    if (repository.isEmpty() || here.workTreeName().isPresent()) {
      return here;
    }
    Project latest = here;
    for (FilePath root : WorkTreeFolder.of(host, repository.get().commonFolder()).workTrees()) {
      Project other = Project.at(host, root);
      if (other.checkout().equals(here.checkout())
          && lastEnd(host, other, onlyHeld, false)
              > lastEnd(host, latest, onlyHeld, latest.root().equals(here.root()))) {
        latest = other;
      }
    }
    return latest;
  }

  private static long lastEnd(
      HostEnvironment host, Project project, boolean onlyHeld, boolean alsoLive) {
    List<String> runs = new ArrayList<>();
    ChangeStore.names(project)
        .forEach(name -> runs.addAll(ChangeStoreLookup.runsOf(project, name)));
    if (!onlyHeld) {
      JournalFolder.all(project).forEach(journal -> runs.add(journal.run()));
    }
    long last = 0;
    for (String run : runs) {
      RunLog log = RunLog.of(host, run);
      long end =
          log.isRunning()
              ? (alsoLive ? Long.MAX_VALUE : 0)
              : Stat.of(log.file()).map(Stat::modified).orElse(1L);
      last = Math.max(last, end);
    }
    return last;
  }

  public static Optional<String> latestWithSteps(Project project) {
    return JournalFolder.all(project).stream()
        .filter(folder ->
            !folder.isLive()
                || RunJournal.read(project, folder.run()).filter(RunJournal::hasSteps).isPresent())
        .map(JournalFolder::run)
        .findFirst();
  }

  /** The run that has a journal or held changes, by the start of its name. */
  public static String find(Project project, String start) {
    Set<String> runs = new TreeSet<>();
    JournalFolder.all(project).forEach(journal -> runs.add(journal.run()));
    ChangeStore.names(project)
        .forEach(name -> runs.addAll(ChangeStoreLookup.runsOf(project, name)));
    runs.removeIf(run -> !run.startsWith(ChangeStoreLookup.runOf(start)));
    if (runs.size() > 1
        && runs.stream().map(run -> ChangeStoreLookup.ofRun(project, run)).distinct().count() == 1
        && runs.stream().noneMatch(run -> JournalFolder.of(project, run).exists())) {
      return runs.iterator().next(); // they continued on each other's changes
    }
    if (runs.size() != 1) {
      throw new BermException(
          "%s of this project that is named \"%s\" has changes on record; list the runs with berm runs, and put -- before paths"
              .formatted(runs.isEmpty() ? "no run" : "more than one run", start));
    }
    return runs.iterator().next();
  }

  /** The runs that hold changes, each with whether an undo took those changes away. */
  public static Map<String, Boolean> holding(Project project) {
    Map<String, Boolean> runs = new HashMap<>();
    for (String name : ChangeStore.names(project)) {
      if (ChangeStore.isWaiting(project, name)) {
        boolean undone = ChangeStoreLookup.isOfUndo(name);
        ChangeStoreLookup.runsOf(project, name).forEach(run -> runs.putIfAbsent(run, undone));
      }
    }
    return runs;
  }
}
