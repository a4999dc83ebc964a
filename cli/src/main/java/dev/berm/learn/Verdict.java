package dev.berm.learn;

import dev.berm.text.FilePath;
import java.util.List;

/**
 * Whether a grant may be proposed.
 *
 * @param reason what stands against it
 * @param credentials those in a folder, which are to be hidden if it is granted
 */
record Verdict(Level level, String reason, List<FilePath> credentials) {
  static final Verdict FREE = new Verdict(Level.FREE, "", List.of());

  enum Level {
    FREE,
    /** A person may grant it, and --yes may not. */
    RISKY,
    NEVER
  }

  static Verdict never(String reason) {
    return new Verdict(Level.NEVER, reason, List.of());
  }

  static Verdict risky(String reason) {
    return new Verdict(Level.RISKY, reason, List.of());
  }
}
