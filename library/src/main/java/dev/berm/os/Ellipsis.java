package dev.berm.os;

import java.util.List;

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

  /** The first few items, as in "a, b and 3 more". */
  public static String join(List<String> items, int most) {
    String shown = String.join(", ", items.subList(0, Math.min(most, items.size())));
    return items.size() > most ? shown + " and " + (items.size() - most) + " more" : shown;
  }
}
