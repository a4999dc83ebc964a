package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.state.Project;
import java.util.List;

/** Finds held changes as the user names them. */
public final class ChangeStoreLookup {
  private static final String DIRECT = "-direct";

  private ChangeStoreLookup() {}

  /** The name of the store for a run's direct folders, when its layers have the run's own name. */
  public static String ofDirect(String run) {
    return run + DIRECT;
  }

  /** The run that a store is named after. */
  public static String runOf(String name) {
    return name.replaceFirst("(" + DIRECT + "|" + ChangeStore.undoneName("") + ")$", "");
  }

  public static boolean isOfUndo(String name) {
    return name.equals(ChangeStore.undoneName(runOf(name)));
  }

  /** The changes that a run made, continued on or had undone, the latest first. */
  public static List<String> ofRun(Project project, String run) {
    return ChangeStore.names(project).stream()
        .filter(name -> runsOf(project, name).contains(run))
        .toList();
  }

  /** The runs that some changes belong to. */
  public static List<String> runsOf(Project project, String name) {
    return ChangeStore.runs(project, name).stream().map(ChangeStoreLookup::runOf).toList();
  }

  /**
   * Finds a store by its full name, or by the start of a run's name. If the run has several, the
   * latest with pending changes wins.
   */
  public static String find(Project project, String start) {
    List<String> all = ChangeStore.names(project);
    if (all.contains(start) && !start.equals(runOf(start))) {
      return start;
    }
    List<String> names =
        all.stream()
            .filter(name -> runsOf(project, name).stream().anyMatch(run -> run.startsWith(start)))
            .toList();
    if (names.stream().map(ChangeStoreLookup::runOf).distinct().count() != 1) {
      throw new BermException(
          "%s of this project that is named \"%s\" has held changes; list the runs with berm runs, and put -- before paths"
              .formatted(names.isEmpty() ? "no run" : "more than one run", start));
    }
    return names.stream()
        .filter(name -> names.size() > 1 && ChangeStore.isWaiting(project, name))
        .findFirst()
        .orElse(names.getFirst());
  }

  public static String latest(Project project) {
    return ChangeStore.names(project).stream()
        .findFirst()
        .orElseThrow(() ->
            new BermException(
                "this project has no held changes; hold some with: berm run --review COMMAND"));
  }
}
