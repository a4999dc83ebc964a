package dev.berm.git.format;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Pattern;

/** The names of branches that mean the same to every git, file system and reader. */
public final class BranchName {
  public static final String PREFIX = "refs/heads/";

  /**
   * What git-check-ref-format(1) forbids; invisible characters, and the surrogates that stand for
   * bytes that are not UTF-8; and names that git would take for an option, another ref or an id.
   */
  private static final Pattern FORBIDDEN =
      Pattern.compile(
          "[~^:?*\\[\\\\]|\\.\\.|@\\{|(^|/)([./]|$)|\\.(lock)?(/|$)|^@$"
              + "|[\\p{C}\\p{Z}]"
              + "|^-|^refs/|^HEAD$|^(\\p{XDigit}{40}|\\p{XDigit}{64})$",
          Pattern.CASE_INSENSITIVE);

  private BranchName() {}

  /** Takes a name without {@link #PREFIX}. */
  public static boolean isPlain(String name) {
    return !FORBIDDEN.matcher(name).find() && Normalizer.isNormalized(name, Normalizer.Form.NFC);
  }

  /** The same for all names that a server's file system may store in one file. */
  public static String folded(String name) {
    String decomposed = Normalizer.normalize(name, Normalizer.Form.NFKD);
    return decomposed.toLowerCase(Locale.ROOT).toUpperCase(Locale.ROOT);
  }
}
