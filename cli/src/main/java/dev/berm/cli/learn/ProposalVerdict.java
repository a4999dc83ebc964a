package dev.berm.cli.learn;

import dev.berm.core.os.FilePath;
import java.util.List;

/**
 * Whether a grant may be proposed.
 *
 * @param reason what stands against it
 * @param credentials those in a folder, which are to be hidden if it is granted
 */
record ProposalVerdict(Level level, String reason, List<FilePath> credentials) {
  static final ProposalVerdict FREE = new ProposalVerdict(Level.FREE, "", List.of());

  enum Level {
    FREE,
    /** A person may grant it, and --yes may not. */
    RISKY,
    NEVER
  }

  boolean isFree() {
    return level == Level.FREE;
  }

  static ProposalVerdict never(String reason) {
    return new ProposalVerdict(Level.NEVER, reason, List.of());
  }

  static ProposalVerdict risky(String reason) {
    return new ProposalVerdict(Level.RISKY, reason, List.of());
  }
}
