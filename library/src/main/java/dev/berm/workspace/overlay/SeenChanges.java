package dev.berm.workspace.overlay;

import java.util.List;

/**
 * The versions of protected files that the user was shown or told of. A sandbox that still runs can
 * hold another version meanwhile, and their consent must not cover that one.
 */
public final class SeenChanges {
  private final VersionList shown;
  private final VersionList listed;

  /** It is valid while the changes are open. */
  public SeenChanges(ChangeStore store) {
    this.shown = new VersionList(store.folder().child("shown.json"));
    this.listed = new VersionList(store.folder().child("listed.json"));
  }

  /** Records that the user sees these changes' content. */
  public void show(List<PathChange> changes) {
    shown.add(protectedFiles(changes));
  }

  /** Records that the user sees only their names. That never replaces a version shown before. */
  public void list(List<PathChange> changes) {
    listed.add(protectedFiles(changes));
  }

  /** The protected changes that are new or different since. Empty if the user has seen none. */
  public List<PathChange> changedSince(List<PathChange> changes) {
    if (shown.isEmpty() && listed.isEmpty()) {
      return List.of();
    }
    return protectedFiles(changes).stream()
        .filter(change -> !(shown.hasPath(change.path()) ? shown : listed).has(change))
        .toList();
  }

  private static List<PathChange> protectedFiles(List<PathChange> changes) {
    return changes.stream()
        .filter(change -> change.needsConsent() && !FileVersion.isFolder(change.after()))
        .toList();
  }
}
