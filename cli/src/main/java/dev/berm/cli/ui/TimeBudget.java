package dev.berm.cli.ui;

/**
 * The time that one request may spend on a log. The page asks again for the rest, so it shows the
 * first results at once with no stored index.
 */
final class TimeBudget {
  private static final long NANOS = 250_000_000;

  private final long start = System.nanoTime();

  boolean hasTime() {
    return System.nanoTime() - start < NANOS;
  }
}
