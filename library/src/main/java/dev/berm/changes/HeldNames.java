package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import java.util.List;

/** Finds held changes as the user names them. */
public final class HeldNames {
  private static final String DIRECT = "-direct";

  private HeldNames() {}

  /** The name of what a run held in its direct folders, where a layer has the run's own. */
  public static String ofDirect(String run) {
    return run + DIRECT;
  }

  public static String ofUndone(String run) {
    return Held.undoneName(run);
  }

  /** The run after which some changes are named. */
  public static String runOf(String name) {
    return name.replaceFirst("(" + DIRECT + "|" + Held.undoneName("") + ")$", "");
  }

  public static boolean isOfUndo(String name) {
    return name.equals(Held.undoneName(runOf(name)));
  }

  /** The changes that a run made, continued on or had undone, the latest first. */
  public static List<String> ofRun(Project project, String run) {
    return Held.names(project).stream()
        .filter(name -> runsOf(project, name).contains(run))
        .toList();
  }

  /** The runs that some changes belong to. */
  public static List<String> runsOf(Project project, String name) {
    return Held.runs(project, name).stream().map(HeldNames::runOf).toList();
  }

  /**
   * Changes by their whole name, or by the start of a run's. Of one run's, the latest that still
   * wait are meant.
   */
  public static String find(Project project, String start) {
    List<String> all = Held.names(project);
    if (all.contains(start) && !start.equals(runOf(start))) {
      return start;
    }
    List<String> names =
        all.stream()
            .filter(name -> runsOf(project, name).stream().anyMatch(run -> run.startsWith(start)))
            .toList();
    if (names.stream().map(HeldNames::runOf).distinct().count() != 1) {
      throw new BermException(
          (names.isEmpty() ? "no run" : "more than one run")
              + " of this project that is named \""
              + start
              + "\" has held changes; list the runs with berm runs, and put -- before paths");
    }
    return names.stream()
        .filter(name -> names.size() > 1 && Held.isWaiting(project, name))
        .findFirst()
        .orElse(names.getFirst());
  }

  public static String latest(Project project) {
    return Held.names(project).stream()
        .findFirst()
        .orElseThrow(() ->
            new BermException(
                "this project has no held changes; hold some with: berm run --review COMMAND"));
  }
}
