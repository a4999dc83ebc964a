package dev.berm.git.transport;

import dev.berm.git.format.BranchName;
import java.util.Optional;

/** One update of a ref that a client asks for. An id of zeros stands for no ref. */
public record PushCommand(String oldId, String newId, String ref) {
  public boolean creates() {
    return isZero(oldId);
  }

  public boolean deletes() {
    return isZero(newId);
  }

  /** Empty unless the ref is in refs/heads. */
  public Optional<String> branch() {
    return ref.startsWith(BranchName.PREFIX)
        ? Optional.of(ref.substring(BranchName.PREFIX.length()))
        : Optional.empty();
  }

  private static boolean isZero(String id) {
    return id.chars().allMatch(digit -> digit == '0');
  }
}
