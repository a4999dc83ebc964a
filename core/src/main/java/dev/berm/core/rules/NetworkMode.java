package dev.berm.core.rules;

import java.util.Locale;

/** How much of the network may be reached, from least to most. */
public enum NetworkMode {
  NONE,
  LISTED,
  ASK,
  PUBLIC;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
