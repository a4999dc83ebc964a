package dev.berm.workspace.journal;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A step's command as its author wrote it, without the shell that an agent puts around it. */
final class StepCommand {
  private static final Set<String> SHELLS = Set.of("sh", "bash", "dash", "zsh");

  /** Claude Code restores the user's shell, and then evaluates the command as one quoted word. */
  private static final Pattern EVALUATED =
      Pattern.compile("(?s)&& eval (.*?)(?: \\\\?< /dev/null)? && pwd -P");

  /** Gemini's CLI runs it in a subshell, whose background jobs it lists. */
  private static final Pattern SUBSHELL =
      Pattern.compile("(?s)\n +trap 'jobs -p [^\n]*\n(.*)\n\\)\n__code=[^\n]*\nexit [$]__code$");

  /** Berm's own tools give their scripts the tool's name. */
  private static final Pattern TOOL = Pattern.compile("[a-z]+_file");

  private StepCommand() {}

  static String shown(List<String> words) {
    int script = 1;
    boolean hasScript = false;
    for (; script < words.size() && words.get(script).startsWith("-"); script++) {
      hasScript |= words.get(script).matches("-[a-z]*c[a-z]*");
    }
    if (!hasScript
        || script == words.size()
        || !SHELLS.contains(FilePath.of(words.getFirst()).name())) {
      return TerminalEscaper.command(words);
    }
    if (script + 1 < words.size()) {
      boolean isTool = TOOL.matcher(words.get(script + 1)).matches();
      return TerminalEscaper.command(isTool ? words.subList(script + 1, words.size()) : words);
    }
    Matcher evaluated = EVALUATED.matcher(words.get(script));
    Matcher inner = SUBSHELL.matcher(words.get(script));
    return evaluated.find()
        ? unquoted(evaluated.group(1))
        : inner.find() ? inner.group(1) : words.get(script);
  }

  private static String unquoted(String word) {
    StringBuilder text = new StringBuilder();
    char quote = 0;
    for (int at = 0; at < word.length(); at++) {
      char next = word.charAt(at);
      boolean escapes =
          next == '\\'
              && at + 1 < word.length()
              && (quote == 0 || (quote == '"' && "\"\\$`".indexOf(word.charAt(at + 1)) >= 0));
      if (escapes) {
        text.append(word.charAt(++at));
      } else if (quote == 0 ? next == '\'' || next == '"' : next == quote) {
        quote = quote == 0 ? next : 0;
      } else {
        text.append(next);
      }
    }
    return text.toString();
  }
}
