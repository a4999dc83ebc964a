package dev.berm.git.provenance;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The objects that this run added to one repository. It is thread-safe. */
final class RunObjects {
  /** Beyond this, to list the branches' commits is cheaper than to open each object. */
  private static final int MAX_LISTED = 5000;

  private final IdSet ids = new IdSet();
  private final List<String> listed = new ArrayList<>();
  private boolean allListed = true;

  synchronized void add(String id) {
    ids.add(IdSet.prefix(id));
    allListed &= listed.size() < MAX_LISTED;
    if (allListed) {
      listed.add(id);
    }
  }

  synchronized void add(long[] prefixes) {
    allListed = false;
    for (long prefix : prefixes) {
      ids.add(prefix);
    }
  }

  synchronized boolean contains(String id) {
    return ids.contains(id);
  }

  /** The whole ids, unless there are many or some came in a pack. */
  synchronized Optional<List<String>> list() {
    return allListed ? Optional.of(List.copyOf(listed)) : Optional.empty();
  }
}
