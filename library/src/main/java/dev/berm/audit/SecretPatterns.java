package dev.berm.audit;

import dev.berm.core.os.OsText;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the secrets that show by their own form, or by a name that stands right before them. */
final class SecretPatterns {
  private static final List<String> NAME_ENDINGS =
      OsText.split(
          """
          token secret password passwd passphrase pass _pwd -pwd apikey _key api-key access-key \
          secret-key accesskey secretkey accountkey authorization auth bearer cookie credentials \
          creds\
          """,
          ' ');

  /** A text that holds none of these, nor the end of a name, needs no patterns. */
  private static final List<String> HINTS =
      OsText.split(
          """
          @,sk-,k_live_,k_test_,ghp_,gho_,ghu_,ghs_,ghr_,github_pat_,glpat-,xox,akia,asia,aiza,\
          npm_,hf_,pypi-,hvs.,eyj,private key,identified,pwd=,sig,key=\
          """,
          ',');

  /** Loaded only for a text that may need it. In each, the first group stays. */
  private static final class Patterns {
    static final String NAME =
        "(?<!by)(?:" + String.join("|", NAME_ENDINGS) + "|(?<=[;?&])(?:pwd|key|sig|signature))";
    static final String SCHEME = "(?:(?:bearer|basic|token) )?+";
    static final String QUOTED = "\\\\?[\"']?(?:=|: ?)\\\\?([\"'])" + SCHEME;
    static final String UNQUOTED = "[\"']?(?:=|: ?)" + SCHEME;
    static final List<Pattern> ALL =
        Stream.of(
                "(://[^/\\s:@]{0,200}:)[^/\\s]{1,500}(?=@)",
                "(https?://)[\\w-]{20,500}(?=@|:(?:x-oauth-basic|\\[redacted])?@)",
                "(?i)(\\bcookie: ?)[^\"'\\n]+",
                "(?i)(" + NAME + QUOTED + ")(?![$\\[])(?:(?!\\\\?\\2).)++",
                "(?i)(" + NAME + UNQUOTED + ")(?![$\\[/]|\\\\[\"'])[^\\s\"'&;]+",
                "(?i)((?:identified (?:with \\w+ )?by|password) ')[^']+",
                "\\b([sr]k_(?:live|test)_|sk-|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|pypi-|hvs\\.)[\\w-]{16,}",
                "\\b(A[KS]IA(?=[A-Z0-9]{16}\\b)|AIza|(?:npm|hf)_(?=[A-Za-z0-9]{30}))[\\w-]{16,}",
                "(?<![\\w-])(eyJ)[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*",
                "(PRIVATE KEY-----)(?=[^-]{16})[^-]+")
            .map(Pattern::compile)
            .toList();
  }

  private SecretPatterns() {}

  /** Whether an option, a variable or a setting with this name holds a secret. */
  static boolean suggestsSecret(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    for (String ending : NAME_ENDINGS) {
      if (lower.endsWith(ending)) {
        return !lower.endsWith("bypass")
            && !lower.startsWith("--no-")
            && !lower.startsWith("--ask-");
      }
    }
    return false;
  }

  static String redact(String given) {
    String text = given;
    String lower = text.toLowerCase(Locale.ROOT);
    if (holdsAny(lower, HINTS) || holdsAny(lower, NAME_ENDINGS)) {
      for (Pattern shape : Patterns.ALL) {
        text = shape.matcher(text).replaceAll("$1" + Redactor.MARK);
      }
    }
    return text;
  }

  private static boolean holdsAny(String text, List<String> parts) {
    for (String part : parts) {
      if (text.contains(part)) {
        return true;
      }
    }
    return false;
  }
}
