package dev.berm.cli.learn;

import dev.berm.core.os.FilePath;
import java.util.List;
import java.util.Set;

/**
 * One run of the command.
 *
 * @param cutShort whether the user ended it
 */
record Trial(
    String id, Set<Grant> grants, int status, boolean cutShort, ObservedAccesses accesses) {
  /**
   * A grant brings the folders above it into the sandbox, nearly empty. A command that lists or
   * writes one of those is not refused, though it would have been without the grant. These are the
   * needs that are masked in that way.
   */
  List<MissingGrant> masked() {
    return accesses.missed().stream().filter(need -> isMasked(need.grant().path())).toList();
  }

  private boolean isMasked(FilePath path) {
    return holdsGrant(path)
        || (accesses.hasPrivateCopy(path.parent()) && holdsGrant(path.parent()));
  }

  private boolean holdsGrant(FilePath path) {
    return grants.stream().filter(Grant::isFile).anyMatch(grant -> grant.path().within(path));
  }
}
