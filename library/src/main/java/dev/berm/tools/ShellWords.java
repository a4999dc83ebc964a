package dev.berm.tools;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Extracts the simple commands of a shell script, so that none of it runs if one is denied. It
 * stops at syntax that it does not know; the tracer checks those commands at execve.
 */
public final class ShellWords {
  private static final Pattern TOKEN =
      Pattern.compile(
          "\\G(?:[ \\t]|\\\\\\n)*+(?:(?<end>[;&|\\n(){}]|#[^\\n]*+)|(?<redirection>\\d*+(?:>[>&|]?|<(?!<)&?))"
              + "|(?<word>(?:[^\\s;&|(){}<>'\"\\\\`]++|'[^']*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|\\\\.)++))",
          Pattern.DOTALL);
  private static final Pattern LEADER =
      Pattern.compile("if|then|elif|else|while|until|do|time|exec|!|\\w+=.*", Pattern.DOTALL);

  private ShellWords() {}

  public static List<List<String>> commands(String script) {
    List<List<String>> commands = new ArrayList<>();
    List<String> words = new ArrayList<>();
    boolean target = false;
    for (Matcher token = TOKEN.matcher(script + "\n"); token.find(); ) {
      String word = token.group("word");
      if (token.group("end") != null && !words.isEmpty()) {
        commands.add(List.copyOf(words));
        words.clear();
      } else if (word != null && !target && !(words.isEmpty() && LEADER.matcher(word).matches())) {
        words.add(word.replaceAll("['\"\\\\]", ""));
      }
      target = token.group("redirection") != null;
    }
    return commands;
  }
}
