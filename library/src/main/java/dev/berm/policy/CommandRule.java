package dev.berm.policy;

import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** One entry of {@code commands.deny}: a program's name, and words that its arguments hold. */
public final class CommandRule {
  /** A longer word after one dash is one option, as in "find -delete". */
  private static final int MAX_CLUSTER = 3;

  private static final String SHELL_SYNTAX = "\"'`$|&;<>*?\\\u2018\u2019\u201c\u201d";

  private final String program;
  private final List<String> operands = new ArrayList<>();
  private final List<String> options = new ArrayList<>();
  private final StringBuilder letters = new StringBuilder();

  /** Refuses a text that could never match what its author meant. */
  public CommandRule(String text) {
    List<String> words = OsText.split(text, ' ');
    if (words.isEmpty() || words.getFirst().startsWith("-") || words.getFirst().contains("=")) {
      throw fault(text, "names no program; start with one, as in \"git push --force\"");
    }
    program = words.getFirst();
    if (program.contains("/")) {
      throw fault(text, "has a path for its program; write the name alone, which matches anywhere");
    }
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (SHELL_SYNTAX.indexOf(c) >= 0) {
        throw fault(
            text, "holds " + c + ", but is no pattern and no shell reads it; write plain words");
      }
      if (c < ' ' || c == '\u00a0' || c == '\u2013' || c == '\u2014') {
        throw fault(text, "holds an unusual space or dash; type ordinary ones");
      }
    }
    for (String word : words.subList(1, words.size())) {
      if (word.equals("--")) {
        throw fault(text, "holds --, which is no option; leave it out");
      } else if (!isOption(word)) {
        operands.add(word);
      } else if (word.length() <= 1 + MAX_CLUSTER && cluster(word).length() == word.length() - 1) {
        letters.append(cluster(word));
      } else {
        options.add(word);
      }
    }
  }

  private static IllegalArgumentException fault(String text, String problem) {
    return new IllegalArgumentException('"' + text + "\" " + problem);
  }

  public boolean matches(String name, List<String> arguments) {
    if (!operands.isEmpty() && name.equals(program + "-" + operands.getFirst())) {
      List<String> spelledOut = new ArrayList<>(arguments); // git-push is git push
      spelledOut.addFirst(operands.getFirst());
      return matches(program, spelledOut);
    }
    if (!name.equals(program)) {
      return false;
    }
    int end = arguments.contains("--") ? arguments.indexOf("--") : arguments.size();
    return hasOptions(arguments.subList(0, end)) && hasOperands(arguments, end);
  }

  private boolean hasOptions(List<String> arguments) {
    Set<String> given = new HashSet<>();
    StringBuilder givenLetters = new StringBuilder();
    for (int i = 0; i < arguments.size(); i++) {
      String word = arguments.get(i);
      if (isOption(word)) {
        given.add(word);
        givenLetters.append(cluster(word));
        if (word.contains("=")) {
          given.add(word.substring(0, word.indexOf('=')));
        } else if (i + 1 < arguments.size()) {
          given.add(word + "=" + arguments.get(i + 1));
        }
      }
    }
    return given.containsAll(options)
        && letters.chars().allMatch(letter -> givenLetters.toString().indexOf(letter) >= 0);
  }

  /**
   * They must come in order. A subcommand must also come first, so that "git stash push" is not
   * "git push"; only a word that may be an option's value can stand before it.
   */
  private boolean hasOperands(List<String> arguments, int endOfOptions) {
    int found = 0;
    boolean mayBeValue = false;
    for (int i = 0; i < arguments.size() && found < operands.size(); i++) {
      String word = arguments.get(i);
      boolean option = i <= endOfOptions && isOption(word);
      if (!option && word.equals(operands.get(found))) {
        found++;
      } else if (!option && found == 0 && !mayBeValue && !word.startsWith("+") && hasSubcommand()) {
        return false; // "+" is for a toolchain, as in "cargo +nightly publish"
      }
      mayBeValue = option && i < endOfOptions && !word.contains("=");
    }
    return found == operands.size();
  }

  private boolean hasSubcommand() {
    String first = operands.getFirst();
    return Character.isLetter(first.charAt(0)) && !first.contains("/") && !first.contains(".");
  }

  private static boolean isOption(String word) {
    return word.length() > 1 && word.startsWith("-");
  }

  /** The letters and digits that follow a single dash. */
  private static String cluster(String option) {
    int end = 1;
    while (end < option.length() && Character.isLetterOrDigit(option.charAt(end))) {
      end++;
    }
    return option.substring(1, end);
  }
}
