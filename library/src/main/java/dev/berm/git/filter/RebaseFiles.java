package dev.berm.git.filter;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigParser;
import java.util.List;
import java.util.Set;

/** The state files of a rebase, an am or a cherry-pick, which can name a program for git to run. */
public final class RebaseFiles {
  static final Set<String> NAMES =
      Set.of(
          "rebase-merge/git-rebase-todo",
          "rebase-merge/git-rebase-todo.backup",
          "rebase-merge/strategy",
          "rebase-apply/strategy",
          "rebase-apply/apply-opt",
          "sequencer/todo",
          "sequencer/opts");

  /** For any other strategy, git runs the program git-merge-NAME. */
  private static final Set<String> STRATEGIES =
      Set.of("ort", "recursive", "resolve", "octopus", "ours", "subtree");

  private RebaseFiles() {}

  static boolean isHarmless(FilePath file, String text) {
    if (!NAMES.contains(file.parent().name() + "/" + file.name())) {
      return false;
    }
    return switch (file.name()) {
      case "strategy" -> STRATEGIES.contains(text.strip());
      case "opts" ->
          STRATEGIES.containsAll(
                  ConfigParser.values(text).getOrDefault("options.strategy", List.of()))
              && text.lines().allMatch(line -> line.matches("\\[options]|\t[a-z-]+ = [^\\\\\"]*"));
      // Other options of "git apply" write outside the work tree.
      case "apply-opt" ->
          OsText.split(text.strip(), ' ').stream()
              .allMatch(word ->
                  word.matches("'(-[Cp]\\d+|--(whitespace=[a-z-]+|ignore-[a-z-]+|reject|quiet))'"));
      default -> OsText.split(text, '\n').stream().noneMatch(RebaseFiles::isExec);
    };
  }

  private static boolean isExec(String line) {
    return line.stripLeading().startsWith("x") || line.stripLeading().startsWith("exec");
  }

  /** A to-do list with its exec lines commented out. */
  public static byte[] withoutExec(byte[] todo) {
    StringBuilder text = new StringBuilder();
    for (String line : OsText.split(OsText.decode(todo), '\n')) {
      text.append(isExec(line) ? "# " : "").append(line).append('\n');
    }
    return OsText.encode(text.toString());
  }
}
