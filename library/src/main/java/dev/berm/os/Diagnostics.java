package dev.berm.os;

import java.util.List;

/**
 * Takes Berm's warnings and notices to the user, one line at a time and from any thread. A line may
 * quote a sandbox, so an implementation that prints must escape it.
 */
@FunctionalInterface
public interface Diagnostics {
  void report(String line);

  /** Reports the first few lines, and then a line such as "3 more " and {@code rest}. */
  default void reportFirst(List<String> lines, String rest) {
    int most = 8;
    lines.stream().limit(most).forEach(this::report);
    if (lines.size() > most) {
      report(lines.size() - most + " more " + rest);
    }
  }
}
