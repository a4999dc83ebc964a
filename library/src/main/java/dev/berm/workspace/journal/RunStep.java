package dev.berm.workspace.journal;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.Commit;
import dev.berm.git.format.RefUpdate;
import dev.berm.state.Json;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/**
 * One step of a run that changed something.
 *
 * @param number from 1, in the order of the steps' first changes
 * @param command as it was run, or for the agent's own edits the agent's
 * @param byAgent whether it is a stretch of the agent's own edits
 * @param files sorted, without git's own files and the folders that these imply
 * @param refs the net change of each ref
 * @param commits the oldest first
 */
public record RunStep(
    int number,
    String command,
    boolean byAgent,
    List<ChangedFile> files,
    List<RefUpdate> refs,
    List<Commit> commits) {
  /** What became of a path. */
  public enum FileAction {
    ADDED,
    EDITED,
    DELETED;

    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** A path that the step changed. */
  public record ChangedFile(FilePath path, FileAction action, boolean isLink) {}

  public String title() {
    return command.isEmpty()
        ? "(an unknown command)"
        : byAgent ? "(own edits) " + command : command;
  }

  /** With only the files at or beneath some paths. */
  public RunStep beneath(List<FilePath> paths) {
    List<ChangedFile> chosen = files.stream().filter(file -> file.path.withinAny(paths)).toList();
    return new RunStep(number, command, byAgent, chosen, List.of(), List.of());
  }

  public Map<String, Object> json(FilePath project) {
    return Json.object(
        "number",
        number,
        "command",
        command,
        "own_edits",
        byAgent,
        "files",
        files.stream()
            .map(file ->
                Json.object("path", file.path.shownFrom(project), "action", file.action.word()))
            .toList(),
        "refs",
        refs.stream()
            .map(ref ->
                Json.object(
                    "name",
                    ref.name(),
                    "before",
                    ref.before().orElse(null),
                    "after",
                    ref.after().orElse(null)))
            .toList(),
        "commits",
        commits.stream()
            .map(commit -> Json.object("id", commit.id(), "subject", commit.subject()))
            .toList());
  }

  /** As in "2 added, 1 edited". */
  public static String tally(List<ChangedFile> files) {
    Map<FileAction, Integer> counts = new EnumMap<>(FileAction.class);
    files.forEach(file -> counts.merge(file.action(), 1, Integer::sum));
    StringJoiner text = new StringJoiner(", ");
    counts.forEach((action, count) -> text.add(count + " " + action.word()));
    return text.toString();
  }
}
