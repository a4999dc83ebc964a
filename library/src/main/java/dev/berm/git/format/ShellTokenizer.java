package dev.berm.git.format;

import java.util.ArrayList;
import java.util.List;

/**
 * Splits a shell command line into simple commands and their words. It expands nothing, and reads
 * on past what it cannot parse, so that callers see every word that might name a script.
 */
public final class ShellTokenizer {
  private final List<List<String>> commands = new ArrayList<>();
  private final List<String> words = new ArrayList<>();
  private final StringBuilder word = new StringBuilder();
  private boolean redirected;

  private ShellTokenizer() {}

  /** Quotes are removed, and the files of redirections are left out. */
  public static List<List<String>> commands(String line) {
    ShellTokenizer out = new ShellTokenizer();
    char quote = 0;
    char outerQuote = 0; // the one that a command substitution interrupted
    boolean substituting = false;
    for (int i = 0; i < line.length(); i++) {
      char c = line.charAt(i);
      if (c == '\\' && quote != '\'' && i + 1 < line.length()) {
        out.word.append(line.charAt(++i));
      } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
        quote = quote == 0 ? c : 0;
      } else if (quote == '"' && (c == '`' || line.startsWith("$(", i))) {
        out.endCommand();
        outerQuote = quote;
        quote = 0;
        substituting = true;
      } else if (quote != 0) {
        out.word.append(c);
      } else if (c == '<' || c == '>') {
        out.endWord();
        out.redirected = true;
      } else if (";&|()`\n".indexOf(c) >= 0) {
        out.endCommand();
        if (substituting && (c == ')' || c == '`')) {
          quote = outerQuote;
          substituting = false;
          out.word.append('$'); // the word continues from unknown output
        }
      } else if (c == ' ' || c == '\t') {
        out.endWord();
      } else {
        out.word.append(c);
      }
    }
    out.endCommand();
    return out.commands;
  }

  private void endWord() {
    if (!word.isEmpty()) {
      if (!redirected) {
        words.add(word.toString());
      }
      redirected = false;
      word.setLength(0);
    }
  }

  private void endCommand() {
    endWord();
    redirected = false;
    if (!words.isEmpty()) {
      commands.add(List.copyOf(words));
      words.clear();
    }
  }
}
