package dev.berm.policy.files;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Finds tokens and passwords in a file of settings or variables that has one on each line. */
final class SecretLines {
  private static final Pattern LINE_END = Pattern.compile("(?<=\n)|(?<=\r)(?!\n)");

  /** In the order of NAME=VALUE or NAME: VALUE, and yarn's NAME VALUE. */
  private static final List<Pattern> SEPARATORS =
      List.of(Pattern.compile("=|:\\s"), Pattern.compile("\\s"));

  private static final Pattern SECRET_NAME =
      Pattern.compile(
          "(?i)token|secret|passw|passphrase|credential|private|authident|apikey"
              + "|(?:^|[\\W_])(?:key|pass|pwd|dsn|otp|salt|pat)\\W*$|_auth\\W*$");

  /** Nothing, a switch, or the place from which the tool takes the real value. */
  private static final Pattern NO_SECRET =
      Pattern.compile(
          "[\"']?(?:|true|false|\\d{1,3}|\\$\\{\\w+[?:-]*\\}|\\$[A-Z_][A-Z\\d_]*|\\$\\(.*\\))[\"']?");

  /** Well-known tokens, one in a table of TOML or YAML, and Bundler's login. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "\\b(?:npm_|gh[opsu]_|github_pat_|glpat-|pypi-|sk[-_]|xox.-)(?!config_)[\\w-]{20}|\\bAKIA[A-Z\\d]{16}"
              + "|(?<!\\$)[{,]\\s*(?i:token|password|npmAuthToken)\\s*[=:]\\s*[\"']?[^$\"'\\s]"
              + "|^BUNDLE_(?!BUILD|MIRROR|LOCAL|GEM__)\\w+__\\w+: \"?[^\\s\"]{8}");

  /** A token may stand in place of the user's name. */
  private static final Pattern LOGIN_IN_URL =
      Pattern.compile("(?<=://)(?:[^/\\s:@]*:(?!\\$\\{)[^/\\s]+|[^/\\s:@$]{16,})@");

  private SecretLines() {}

  /** Whether a text has a secret on a line that the known text lacks. */
  static boolean addsSecret(String text, String known) {
    String narrow = text.replace("\0", ""); // UTF-16
    return !without(narrow, known).equals(narrow)
        || (KeyFormats.holdsKey(text) && !KeyFormats.holdsKey(known));
  }

  /**
   * Replaces each line with a secret by the known line of that name. A URL loses only its login.
   */
  static String without(String text, String known) {
    Set<String> knownLines = new HashSet<>();
    Map<String, String> byName = new HashMap<>();
    for (String line : LINE_END.split(known, -1)) {
      knownLines.add(line.strip());
      byName.put(parts(line).getFirst(), line);
    }
    StringBuilder shown = new StringBuilder();
    for (String line : LINE_END.split(text, -1)) {
      if (knownLines.contains(line.strip())) {
        shown.append(line);
      } else if (isSecret(line)) {
        shown.append(byName.getOrDefault(parts(line).getFirst(), ""));
      } else {
        shown.append(withoutLogins(line));
      }
    }
    return shown.toString();
  }

  /** Also takes out the token of a conda channel. */
  static String withoutLogins(String text) {
    return LOGIN_IN_URL.matcher(text).replaceAll("").replaceAll("(://[^/\\s]+)/t/[\\w-]+", "$1");
  }

  private static boolean isSecret(String line) {
    List<String> parts = parts(line);
    String name = parts.getFirst();
    // In npm's //HOST/:NAME and @SCOPE:NAME, only the end says what the value is.
    return (SECRET_NAME.matcher(name.substring(name.lastIndexOf(':') + 1)).find()
            && !NO_SECRET.matcher(parts.getLast()).matches())
        || TOKEN.matcher(LOGIN_IN_URL.matcher(line).replaceAll("")).find();
  }

  /** The name and the value. */
  private static List<String> parts(String line) {
    String bare = line.strip();
    for (Pattern separator : SEPARATORS) {
      String[] parts = separator.split(bare, 2);
      if (parts.length == 2) {
        return List.of(parts[0].strip(), parts[1].strip());
      }
    }
    return List.of(bare, "");
  }
}
