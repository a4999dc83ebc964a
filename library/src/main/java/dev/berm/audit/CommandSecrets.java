package dev.berm.audit;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Redacts the arguments that are secrets by their place in a command. A program counts wherever it
 * is named, so that sudo, env and the like need no rules, and each word may be a script itself.
 */
final class CommandSecrets {
  private static final int MAX_NESTING = 4;
  private static final String SEPARATORS = ";|&\n()`";

  /** The rows of passwords.txt, by program. */
  private static final class Table {
    static final Map<String, List<DataFile.Row>> ROWS = new HashMap<>();

    static {
      for (DataFile.Row row : DataFile.rows(CommandSecrets.class, "passwords.txt")) {
        for (String program : OsText.split(row.word(0), ',')) {
          ROWS.putIfAbsent(program, new ArrayList<>());
          ROWS.get(program).add(row);
        }
      }
    }
  }

  private final List<String> given;
  private final List<String> words;
  private final List<String> programs = new ArrayList<>();
  private final Set<DataFile.Row> rules = new HashSet<>();

  private CommandSecrets(List<String> given) {
    this.given = given;
    this.words = new ArrayList<>(given);
  }

  static List<String> inWords(List<String> command) {
    List<String> words = new CommandSecrets(command).redact(0);
    words.replaceAll(SecretPatterns::redact);
    return words;
  }

  static String inScript(String script) {
    return SecretPatterns.redact(inScript(script, 0));
  }

  /** Splits a script roughly as a shell would, and changes nothing in it but its secrets. */
  private static String inScript(String script, int depth) {
    StringBuilder result = new StringBuilder();
    List<String> gaps = new ArrayList<>();
    List<String> spelled = new ArrayList<>();
    int gap = 0;
    for (int at = 0; at <= script.length(); at++) {
      char next = at < script.length() ? script.charAt(at) : ';';
      if (SEPARATORS.indexOf(next) >= 0) {
        appendCommand(result, gaps, spelled, depth);
        gaps.clear();
        spelled.clear();
      } else if (script.startsWith("\\\n", at)) {
        at++;
      } else if (next > ' ') {
        int end = endOfWord(script, at);
        gaps.add(script.substring(gap, at));
        spelled.add(script.substring(at, end));
        gap = end;
        at = end - 1;
      }
    }
    return result.append(script, gap, script.length()).toString();
  }

  private static int endOfWord(String script, int start) {
    char quote = 0;
    int at = start;
    for (; at < script.length(); at++) {
      char next = script.charAt(at);
      if (next == '\\' && quote != '\'') {
        at++;
      } else if (quote == 0 ? next == '"' || next == '\'' : next == quote) {
        quote = quote == 0 ? next : 0;
      } else if (quote == 0 && (next <= ' ' || SEPARATORS.indexOf(next) >= 0)) {
        break;
      }
    }
    return Math.min(at, script.length());
  }

  private static void appendCommand(
      StringBuilder result, List<String> gaps, List<String> spelled, int depth) {
    List<String> bare = new ArrayList<>();
    for (String word : spelled) {
      boolean quoted =
          word.length() > 1
              && "\"'".indexOf(word.charAt(0)) >= 0
              && word.endsWith(word.substring(0, 1));
      bare.add(quoted ? word.substring(1, word.length() - 1) : word);
    }
    List<String> cleaned = new CommandSecrets(bare).redact(depth + 1);
    for (int i = 0; i < bare.size(); i++) {
      String quote =
          spelled.get(i).substring(0, (spelled.get(i).length() - bare.get(i).length()) / 2);
      result.append(gaps.get(i)).append(quote).append(cleaned.get(i)).append(quote);
    }
  }

  private List<String> redact(int depth) {
    for (int i = 0; i < given.size(); i++) {
      String word = given.get(i);
      int equals = word.indexOf('=');
      String name = equals < 0 ? word : word.substring(0, equals);
      if (name.indexOf(' ') < 0 && SecretPatterns.suggestsSecret(name)) {
        if (equals >= 0 && name.indexOf('/') < 0) {
          hide(i, equals + 1);
        } else if (equals < 0
            && (word.startsWith("-") || (i > 0 && given.get(i - 1).equals("set")))
            && isOperand(i + 1)) {
          hide(i + 1, 0);
        }
      }
      if (given.size() > 1) {
        noteProgram(word);
      }
      for (DataFile.Row rule : rules) {
        for (String option : rule.from(2)) {
          apply(rule.word(1), option, i);
        }
      }
      if (depth < MAX_NESTING && word.indexOf(' ') >= 0 && words.get(i).equals(word)) {
        words.set(i, inScript(word, depth));
      }
    }
    return words;
  }

  private void noteProgram(String word) {
    String name = word.substring(word.lastIndexOf('/') + 1);
    rules.addAll(Table.ROWS.getOrDefault(name, List.of()));
    // A subcommand follows its program within a few words.
    for (String program : programs.subList(Math.max(0, programs.size() - 4), programs.size())) {
      rules.addAll(Table.ROWS.getOrDefault(program + "+" + word, List.of()));
    }
    programs.add(name);
  }

  private void apply(String form, String option, int index) {
    String word = given.get(index);
    int end = endOfOption(word, option, form.equals("joined"));
    if (end < 0 || (form.equals("joined") && end == word.length())) {
      return;
    }
    int at = form.equals("last") ? given.size() - 1 : end < word.length() ? index : index + 1;
    if (at == given.size() || (form.equals("last") && (at == index || !isOperand(at)))) {
      return;
    }
    int start = at == index ? end : 0;
    if (form.length() > 1) {
      hide(at, start);
    } else {
      int sign = given.get(at).indexOf(form, start);
      if (sign >= 0) { // with no password, the name is a key
        hide(at, sign + 1 == given.get(at).length() ? start : sign + 1);
      }
    }
  }

  /** Where the value starts if the word gives this option, and otherwise -1. */
  private static int endOfOption(String word, String option, boolean first) {
    if (option.length() > 2) {
      return word.equals(option)
          ? word.length()
          : word.startsWith(option + "=") ? option.length() + 1 : -1;
    }
    int at = 1;
    while (!first
        && at < word.length()
        && Character.isLetter(word.charAt(at))
        && word.charAt(at) != option.charAt(1)) {
      at++;
    }
    return word.startsWith("-") && word.startsWith(option.substring(1), at) ? at + 1 : -1;
  }

  private boolean isOperand(int index) {
    return index < given.size() && !given.get(index).startsWith("-");
  }

  /** The name of a variable is no secret, and tells more than the mark. */
  private void hide(int index, int start) {
    String word = given.get(index);
    String value = word.substring(start);
    if (!value.isEmpty() && !isVariable(value) && words.get(index).length() >= start) {
      words.set(index, words.get(index).substring(0, start) + Redactor.MARK);
    }
  }

  private static boolean isVariable(String value) {
    return value.contains("$") && value.matches("\"?\\$\\{?[A-Z_]*}?\"?");
  }
}
