package dev.berm.audit;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Keeps secrets out of events: the values that Berm knows, and likely ones in a command. */
public final class Redactor {
  static final String MARK = "[redacted]";
  private static final int SHORTEST = 8;
  private static final List<String> SECRET_WORDS =
      List.of("TOKEN", "SECRET", "PASSW", "PASSPHRASE", "KEY", "AUTHORIZATION");

  private final UnaryOperator<String> toPlaceholders;
  private final List<String> values = new ArrayList<>();

  /**
   * {@code toPlaceholders} replaces the run's own secrets. A variable is redacted if its name
   * suggests a secret.
   */
  public Redactor(UnaryOperator<String> toPlaceholders, Map<String, String> variables) {
    this.toPlaceholders = toPlaceholders;
    variables.forEach((name, value) -> {
      if (value.length() >= SHORTEST && !value.startsWith("/") && suggestsSecret(name)) {
        values.add(value);
      }
    });
    // A value may be part of another, whose rest would otherwise stay.
    values.sort((one, other) -> other.length() - one.length());
  }

  private static boolean suggestsSecret(String name) {
    String upper = name.toUpperCase(Locale.ROOT);
    return SECRET_WORDS.stream().anyMatch(upper::contains)
        || upper.endsWith("_PASS")
        || upper.endsWith("_PWD");
  }

  Object redact(String field, Object value) {
    if (value instanceof String || value instanceof FilePath) {
      String text = withoutValues(value.toString());
      return field.equals("command") || field.equals("url") ? CommandSecrets.inScript(text) : text;
    }
    return field.equals("command") && value instanceof List<?> words ? redactCommand(words) : value;
  }

  List<String> redactCommand(List<?> words) {
    List<String> cleaned = new ArrayList<>();
    for (Object word : words) {
      cleaned.add(withoutValues(word.toString()));
    }
    return CommandSecrets.inWords(cleaned);
  }

  private String withoutValues(String given) {
    String text = toPlaceholders.apply(given);
    for (String value : values) {
      text = text.replace(value, MARK);
    }
    return text;
  }
}
