package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import java.util.List;

/** Finds held changes as the user names them. */
public final class HeldNames {
  private HeldNames() {}

  /** The changes that a run made or continued on, by the start of that run's name. */
  public static String find(Project project, String start) {
    List<String> names =
        Held.names(project).stream()
            .filter(
                name -> Held.runs(project, name).stream().anyMatch(run -> run.startsWith(start)))
            .toList();
    if (names.size() != 1) {
      throw new BermException(
          (names.isEmpty() ? "no run" : "more than one run")
              + " of this project that is named \""
              + start
              + "\" has held changes; list the runs with berm runs, and put -- before paths");
    }
    return names.getFirst();
  }

  public static String latest(Project project) {
    return Held.names(project).stream()
        .findFirst()
        .orElseThrow(() ->
            new BermException(
                "this project has no held changes; hold some with: berm run --review COMMAND"));
  }
}
