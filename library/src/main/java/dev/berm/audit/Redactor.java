package dev.berm.audit;

import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * Keeps secrets out of events: the values that Berm knows, and what looks like one in a command.
 */
public final class Redactor {
  private static final String MARK = "[redacted]";
  private static final int SHORTEST = 8;
  private static final List<String> TELLING =
      List.of("TOKEN", "SECRET", "PASSW", "KEY", "AUTHORIZATION");

  /** Loaded only for a command that may need it. In each, the first group stays. */
  private static final class Shapes {
    static final String NAME =
        "(?:token|secret|passw(?:or)?d|(?:api|access|secret)[_-]?key|authorization)";
    static final Pattern OPTION = Pattern.compile("(?i)--?[\\w-]{0,40}" + NAME);
    static final List<Pattern> ALL =
        List.of(
            Pattern.compile("(://[^/\\s:@]{0,200}:)[^/\\s@]{1,500}(?=@)"),
            Pattern.compile(
                "(?i)("
                    + NAME
                    + "[\"']?(?:=|: ?)[\"']?(?:bearer |basic |token )?)(?![$\\[]|bearer |basic |token )[^\\s\"'&;]{4,}"),
            Pattern.compile("\\b(sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA)[\\w-]{16,}"));
  }

  private static final List<String> HINTS =
      List.of("://", "sk-", "gh", "glpat-", "github_pat_", "xox", "AKIA");

  private final UnaryOperator<String> conceal;
  private final List<String> values = new ArrayList<>();

  /**
   * {@code conceal} replaces the run's own secrets. Of the variables, those with telling names
   * count.
   */
  public Redactor(UnaryOperator<String> conceal, Map<String, String> variables) {
    this.conceal = conceal;
    variables.forEach((name, value) -> {
      if (value.length() >= SHORTEST && !value.startsWith("/") && isTelling(name)) {
        values.add(value);
      }
    });
    // A value may be part of another, whose rest would otherwise stay.
    values.sort((one, other) -> other.length() - one.length());
  }

  private static boolean isTelling(String text) {
    String upper = text.toUpperCase(Locale.ROOT);
    return TELLING.stream().anyMatch(upper::contains);
  }

  Object clean(String field, Object value) {
    if (value instanceof String || value instanceof FilePath) {
      return clean(value.toString(), field.equals("command"));
    }
    return field.equals("command") && value instanceof List<?> words ? cleanCommand(words) : value;
  }

  List<String> cleanCommand(List<?> words) {
    List<String> cleaned = new ArrayList<>();
    String before = "";
    for (Object item : words) {
      String word = item.toString();
      boolean isValue =
          !word.startsWith("-") && isTelling(before) && Shapes.OPTION.matcher(before).matches();
      cleaned.add(isValue ? MARK : clean(word, true));
      before = word;
    }
    return cleaned;
  }

  private String clean(String given, boolean byShape) {
    String text = conceal.apply(given);
    for (String value : values) {
      text = text.replace(value, MARK);
    }
    if (byShape && (isTelling(text) || HINTS.stream().anyMatch(text::contains))) {
      for (Pattern shape : Shapes.ALL) {
        text = shape.matcher(text).replaceAll("$1" + MARK);
      }
    }
    return text;
  }
}
