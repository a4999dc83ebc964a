package dev.berm.core.rules;

import dev.berm.config.DidYouMean;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** How much of the network may be reached, from least to most. */
public enum NetworkMode {
  NONE,
  LISTED,
  ASK,
  PUBLIC;

  public static NetworkMode parse(String text) {
    List<String> names = Stream.of(values()).map(NetworkMode::toString).toList();
    if (!names.contains(text)) {
      throw new IllegalArgumentException(
          "unknown mode \"" + text + "\"; " + DidYouMean.suggest(text, names));
    }
    return values()[names.indexOf(text)];
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
