package dev.berm.cli.learn;

import java.util.Optional;

/**
 * A grant that would have lifted a refusal.
 *
 * @param why what the command did, such as "cat read ~/data/a"
 * @param probe whether programs often look for this and do without
 * @param obstacle the rule that no grant can or should lift, if the log names one
 */
record MissingGrant(Grant grant, String why, boolean probe, Optional<String> obstacle) {
  MissingGrant(Grant grant, String why) {
    this(grant, why, false, Optional.empty());
  }
}
