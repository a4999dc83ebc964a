package dev.berm.policy.setup;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.policy.setup.SetupFinding.Kind;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the files that Markdown imports or runs, and those that a script may load. */
final class TextReferences {
  private static final Pattern IMPORT = Pattern.compile("(?<![^\\s*_(])@((?:\\\\ |[^\\s#])++)");
  private static final Pattern CODE_SPAN = Pattern.compile("`[^`]*+`");

  /** A hook or a server in front matter, or a line whose output a command's prompt includes. */
  private static final Pattern COMMAND =
      Pattern.compile("^[\\s-]*+command: *+[\"']?(.+?)[\"']?\\s*$|!`([^`]++)`");

  private static final Pattern PATH = Pattern.compile("(>\\s*+[\"']?)?+([\\w~${}./@+-]++)");
  private static final Pattern PYTHON_IMPORT =
      Pattern.compile("(?m)^[ \\t]*+(?:from +\\.?([\\w.]*+) +)?import +\\(?([\\w., ]++)");
  private static final Pattern NODE_IMPORT = Pattern.compile("[\"'](\\.\\.?/[\\w./-]++)[\"']");

  private static final int MAX_COMMAND = 2048;

  private TextReferences() {}

  static void addMarkdown(FilePath file, String text, List<SetupFinding> found) {
    boolean fenced = false;
    for (String line : text.replace("\ufeff", "").lines().toList()) {
      fenced ^= line.stripLeading().startsWith("```") || line.stripLeading().startsWith("~~~");
      if (fenced) {
        continue;
      }
      if (line.contains("@")) {
        for (Matcher match = IMPORT.matcher(CODE_SPAN.matcher(line).replaceAll(" "));
            match.find(); ) {
          String path = match.group(1).replace("\\ ", " ").replaceFirst("[*_),.;:]{1,4}$", "");
          found.add(new SetupFinding(Kind.IMPORT, file, path));
        }
      }
      if (line.length() <= MAX_COMMAND && (line.contains("command:") || line.contains("!`"))) {
        for (Matcher match = COMMAND.matcher(line); match.find(); ) {
          new SettingsReferences(file, found).addCommand(match.group(match.start(1) < 0 ? 2 : 1));
        }
      }
    }
  }

  /** Guesses generously: only a guess that names an existing file has an effect. */
  static void addScript(FilePath file, String text, List<SetupFinding> found) {
    Set<String> paths = new TreeSet<>();
    for (Matcher match = PATH.matcher(text); match.find(); ) {
      String word = match.group(2);
      if (match.group(1) == null
          && (SetupTable.TABLE.isScript(word) || SetupTable.TABLE.isData(word))) {
        paths.add(word);
        if (word.contains("/") && (word.startsWith("$") || word.startsWith("/"))) {
          paths.add("." + word.substring(word.indexOf('/'))); // as in $(dirname "$0")/lib.sh
        }
      }
    }
    for (Matcher match = PYTHON_IMPORT.matcher(text); match.find(); ) {
      String from = Objects.toString(match.group(1), "");
      for (String name : OsText.split(match.group(2).replace(',', ' '), ' ')) {
        String module = ".";
        for (String part : OsText.split(from + "." + name, '.')) {
          module += "/" + part;
          paths.addAll(List.of(module + ".py", module + "/__init__.py"));
        }
      }
    }
    for (Matcher match = NODE_IMPORT.matcher(text); match.find(); ) {
      for (String ending : List.of(".js", ".ts", "/index.js", "/index.ts")) {
        paths.add(match.group(1) + ending);
      }
    }
    paths.forEach(path -> found.add(new SetupFinding(Kind.NEIGHBOR, file, path)));
  }
}
