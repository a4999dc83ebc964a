package dev.berm.server.layers;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Follows a listing, and tells the path of each entry. */
final class EntryPaths {
  /** Leaves room within PATH_MAX for the store's own folders. */
  private static final int MAX_LENGTH = 2000;

  private final List<String> folders = new ArrayList<>();

  /** The path from a layer's tree, as bytes. Empty if it is too long to be in one. */
  Optional<String> next(ArchiveEntry entry) {
    while (folders.size() > entry.depth()) {
      folders.removeLast();
    }
    if (folders.size() < entry.depth()) {
      return Optional.empty();
    }
    String path = folders.isEmpty() ? entry.name() : folders.getLast() + "/" + entry.name();
    if (path.length() > MAX_LENGTH) {
      return Optional.empty();
    }
    if (entry.isFolder()) {
      folders.add(path);
    }
    return Optional.of(path);
  }
}
