package dev.berm.os;

/** Shortens text for a log or a page. */
public final class Ellipsis {
  private Ellipsis() {}

  /** Cuts a longer text after that many chars, never within a surrogate pair, and adds "...". */
  public static String truncate(String text, int most) {
    if (text.length() <= most) {
      return text;
    }
    int end = Character.isHighSurrogate(text.charAt(most - 1)) ? most - 1 : most;
    return text.substring(0, end) + "...";
  }
}
