package dev.berm.git.transport;

import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;

/**
 * Proves that an update loses no commit. It follows only the parent lines of commits whose hashes
 * {@link GitObjects} has computed, so grafts, replace refs, shallow files and commit-graphs play no
 * part.
 */
public final class FastForward {
  private static final int MAX_COMMITS = 100_000;

  private FastForward() {}

  /** For a new ref, whether it names a commit. */
  public static boolean isProved(GitObjects objects, PushCommand update) {
    // Newest first finds the old commit soonest. A false date only makes the search longer.
    Queue<Commit> queue = new PriorityQueue<>(Comparator.comparingLong(Commit::time).reversed());
    commit(objects, update.newId()).ifPresent(queue::add);
    if (update.creates() || update.oldId().equals(update.newId())) {
      return !queue.isEmpty();
    }
    Set<String> seen = new HashSet<>();
    while (!queue.isEmpty() && seen.size() < MAX_COMMITS) {
      for (String parent : queue.remove().parents()) {
        if (parent.equals(update.oldId())) {
          return true;
        }
        if (parent.length() == update.oldId().length() && seen.add(parent)) {
          commit(objects, parent).ifPresent(queue::add);
        }
      }
    }
    return false;
  }

  /** Not one that a tag with this id points to. */
  private static Optional<Commit> commit(GitObjects objects, String id) {
    return objects.commit(id).filter(commit -> commit.id().equals(id));
  }
}
