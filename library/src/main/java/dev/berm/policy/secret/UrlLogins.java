package dev.berm.policy.secret;

/** Finds addresses that carry a secret. It uses no regex, because each start calls it. */
public final class UrlLogins {
  private UrlLogins() {}

  /** Whether a text has an address with a login, a query, or a conda channel's token. */
  public static boolean areIn(String text) {
    for (int at = text.indexOf("://"); at >= 0; ) {
      int end = at + 3;
      while (end < text.length() && text.charAt(end) > ' ' && text.charAt(end) != '"') {
        end++;
      }
      String rest = text.substring(at + 3, end);
      boolean login = rest.lastIndexOf('@', rest.concat("/").indexOf('/')) >= 0;
      if ((login && !rest.startsWith("git@")) || rest.contains("/t/") || rest.contains("?")) {
        return true;
      }
      at = text.indexOf("://", end);
    }
    return false;
  }
}
