package dev.berm.core.os;

import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes and durations as people write them. Bad text is an {@link IllegalArgumentException}. */
public final class Quantity {
  private static final String SIZE_UNITS = "KMGT";
  private static final Pattern SIZE =
      Pattern.compile("(?i)(\\d{1,15}(?:\\.\\d{1,6})?) ?(?:([KMGT])(?:i?B|i)?|B)?");
  private static final Pattern SPAN =
      Pattern.compile("(?i)(\\d{1,7}(?:\\.\\d{1,6})?) ?(ms|min|s|m|h|d|$) ?");

  private Quantity() {}

  /** Bytes, from "512M", "4g" or "1.5 GiB". Every unit is a power of 1024. */
  public static long size(String text) {
    Matcher match = SIZE.matcher(text.strip());
    if (match.matches()) {
      String unit = match.group(2);
      int power = unit == null ? 0 : SIZE_UNITS.indexOf(unit.toUpperCase(Locale.ROOT)) + 1;
      double bytes = Double.parseDouble(match.group(1)) * Math.pow(1024, power);
      if (bytes >= 1 && bytes < 0x1p60) {
        return (long) bytes;
      }
    }
    throw new IllegalArgumentException('"' + text + "\" is not a size; write one like 512M or 4G");
  }

  public static String formatSize(long bytes) {
    int power = 0;
    while (power < SIZE_UNITS.length() && bytes % 1024 == 0) {
      bytes /= 1024;
      power++;
    }
    return bytes + (power == 0 ? "" : SIZE_UNITS.substring(power - 1, power));
  }

  /** A size for people, such as "1.5 GiB". */
  public static String roughSize(long bytes) {
    int power =
        Math.min((63 - Long.numberOfLeadingZeros(Math.max(bytes, 1))) / 10, SIZE_UNITS.length());
    double rounded = Math.round(10.0 * bytes / (1L << (10 * power))) / 10.0;
    return power == 0 ? count(bytes, "byte") : rounded + " " + SIZE_UNITS.charAt(power - 1) + "iB";
  }

  public static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  /** Milliseconds, from "90s", "2h" or "1h30m". A bare number counts seconds. */
  public static long millis(String text) {
    String rest = text.strip();
    Matcher match = SPAN.matcher(rest);
    double total = 0;
    int at = 0;
    // Only a number that stands alone may lack a unit: "1h30" could mean minutes or seconds.
    while (match.region(at, rest.length()).lookingAt() && (at == 0 || !match.group(2).isEmpty())) {
      total += Double.parseDouble(match.group(1)) * unit(match.group(2));
      at = match.end();
    }
    if (at < rest.length() || total < 1) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not a duration; write one like 90s, 30m or 2h");
    }
    return Math.round(total);
  }

  private static long unit(String name) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "ms" -> 1;
      case "m", "min" -> 60_000;
      case "h" -> 3_600_000;
      case "d" -> 86_400_000;
      default -> 1000;
    };
  }

  public static String formatMillis(long millis) {
    for (String name : List.of("h", "m", "s")) {
      if (millis % unit(name) == 0) {
        return millis / unit(name) + name;
      }
    }
    return millis + "ms";
  }

  /** A whole number in a range, in plain decimal digits. */
  public static int whole(String text, int least, int most, String what) {
    boolean digits = !text.isEmpty() && text.length() < 10;
    for (int i = 0; i < text.length(); i++) {
      digits &= text.charAt(i) >= '0' && text.charAt(i) <= '9';
    }
    int value = digits ? Integer.parseInt(text) : -1;
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not " + what + "; write a number from " + least + " to " + most);
    }
    return value;
  }
}
