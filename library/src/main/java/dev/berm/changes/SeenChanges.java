package dev.berm.changes;

import java.util.List;

/**
 * The versions of protected files that the user was shown or told of. A sandbox that still runs can
 * hold another version meanwhile, and their consent must not cover that one.
 */
public final class SeenChanges {
  private final VersionList shown;
  private final VersionList listed;

  /** It is valid while the changes are open. */
  public SeenChanges(Held held) {
    this.shown = new VersionList(held.folder().child("shown.json"));
    this.listed = new VersionList(held.folder().child("listed.json"));
  }

  /** The user gets to read these. */
  public void show(List<Change> changes) {
    shown.add(protectedFiles(changes));
  }

  /** The user gets only their names, which makes up for no version that they read before. */
  public void list(List<Change> changes) {
    listed.add(protectedFiles(changes));
  }

  /** Those that are new or different since. A user who has not looked agrees to what there is. */
  public List<Change> changedSince(List<Change> changes) {
    if (shown.isEmpty() && listed.isEmpty()) {
      return List.of();
    }
    return protectedFiles(changes).stream()
        .filter(change -> !(shown.hasPath(change.path()) ? shown : listed).has(change))
        .toList();
  }

  private static List<Change> protectedFiles(List<Change> changes) {
    return changes.stream()
        .filter(change -> change.guarded() && !Version.isFolder(change.after()))
        .toList();
  }
}
