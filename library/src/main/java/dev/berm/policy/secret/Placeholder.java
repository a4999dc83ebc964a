package dev.berm.policy.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.DataFile;
import dev.berm.os.Sha256;
import java.util.List;
import java.util.Optional;

/**
 * The form of a placeholder: the public start of its value, then a part that stands for the rest.
 */
public final class Placeholder {
  private static final class Known {
    static final List<DataFile.Row> PREFIXES = DataFile.rows(Placeholder.class, "prefixes.txt");
  }

  private static final int RANDOM_RUN = 16;

  private Placeholder() {}

  public static List<String> prefixes() {
    return Known.PREFIXES.stream().map(row -> row.word(0)).toList();
  }

  private static Optional<DataFile.Row> rowOf(String value) {
    for (DataFile.Row row : Known.PREFIXES) {
      if (value.startsWith(row.word(0))
          && value.length() >= row.word(0).length() + Secret.SHORTEST_KEY) {
        return Optional.of(row);
      }
    }
    return Optional.empty();
  }

  /** The well-known start of a value, or nothing. */
  public static String prefixOf(String value) {
    return rowOf(value).map(row -> row.word(0)).orElse("");
  }

  /** The hosts of the service whose tokens start as this one does. */
  public static List<String> issuerHosts(String value) {
    return rowOf(value).map(row -> row.from(1)).orElse(List.of());
  }

  /** Replaces each key that has a well-known prefix. Quick enough for a long conversation. */
  public static String withoutKnownKeys(String text) {
    String result = text;
    for (DataFile.Row row : Known.PREFIXES) {
      String prefix = row.word(0);
      StringBuilder out = new StringBuilder();
      int copied = 0;
      for (int at = result.indexOf(prefix); at >= 0; ) {
        int end = at + prefix.length();
        while (end < result.length() && isInKey(result.charAt(end))) {
          end++;
        }
        if (end - at >= prefix.length() + RANDOM_RUN
            && startsWord(result, at)
            && !result.substring(at, end).contains(Secret.PLACEHOLDER_START)) {
          out.append(result, copied, at).append(prefix).append(Secret.placeholderOf(prefix));
          copied = end;
        }
        at = result.indexOf(prefix, end);
      }
      result = copied == 0 ? result : out.append(result, copied, result.length()).toString();
    }
    return result;
  }

  private static boolean isInKey(char c) {
    return kindOf(c) != 0 || c == '_' || c == '-';
  }

  /** Not inside base64, where any letters turn up. In JSON, a line break is written "\n". */
  private static boolean startsWord(String text, int at) {
    char before = at == 0 ? ' ' : text.charAt(at - 1);
    return !(isInKey(before) || before == '+' || before == '/')
        || (at > 1 && text.charAt(at - 2) == '\\');
  }

  /** Stands for a key. */
  static String ofKey(String name, String value) {
    return prefixOf(value) + Secret.placeholderOf(name);
  }

  /**
   * Stands for a token of a login. It changes with the token, which tells an agent that a refresh
   * has worked. Of a JWT it keeps the claims, which agents read, and which open nothing unsigned.
   */
  public static String ofToken(String name, String value) {
    return publicPartOfToken(value)
        + Secret.placeholderOf(name)
        + "-"
        + Sha256.hex(value.getBytes(UTF_8)).substring(0, 8);
  }

  public static String publicPartOfToken(String value) {
    String head = value.substring(0, value.lastIndexOf('.') + 1);
    return isClaims(head) && !head.equals(value) ? head : prefixOf(value);
  }

  /** Whether a text is a JWT up to its signature. */
  public static boolean isClaims(String text) {
    return (text.startsWith("ey") || text.startsWith("e30"))
        && text.endsWith(".")
        && text.indexOf('.', text.indexOf('.') + 1) == text.length() - 1;
  }

  /**
   * Whether a text has a long run of mixed characters, as a key has and a name or a word has not.
   */
  public static boolean looksRandom(String text) {
    int run = 0;
    int changes = 0;
    for (int i = 0; i < text.length(); i++) {
      int kind = kindOf(text.charAt(i));
      run = kind == 0 ? 0 : run + 1;
      changes = run < 2 ? 0 : changes + (kind == kindOf(text.charAt(i - 1)) ? 0 : 1);
      if (run >= RANDOM_RUN && changes * 3 >= run) {
        return true;
      }
    }
    return !prefixOf(text).isEmpty() && text.length() >= 20;
  }

  private static int kindOf(char c) {
    return Character.isDigit(c)
        ? 1
        : Character.isUpperCase(c) ? 2 : Character.isLowerCase(c) ? 3 : 0;
  }
}
