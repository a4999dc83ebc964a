package dev.berm.server;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** A key's snapshots, by the names that clients give: NAME, NAME:TAG, or an id in place of NAME. */
public record Snapshots(SandboxRegistry registry, Templates templates) {
  private static final String NAME = "[a-z0-9_-]{1,128}(:[a-z0-9_.-]{1,128})?";

  private static String normalized(String name) {
    return name.strip().toLowerCase(Locale.ROOT);
  }

  private static String tagged(String name) {
    return normalized(name) + (name.contains(":") ? "" : Snapshot.DEFAULT_TAG);
  }

  /** A name without a tag matches all its tags. */
  public static boolean matches(Snapshot snapshot, String name) {
    return name.contains(":")
        ? snapshot.reference().equals(normalized(name))
        : snapshot.reference().startsWith(normalized(name) + ":");
  }

  private List<Snapshot> newestFirst(String owner) {
    return registry.snapshotsOf(owner).stream()
        .filter(snapshot -> !snapshot.temporary())
        .sorted(Comparator.comparing(Snapshot::created).thenComparing(Snapshot::id).reversed())
        .toList();
  }

  /** A name has two snapshots while it is taken again, and the newer one counts. */
  public List<Snapshot> ownedBy(String owner) {
    Set<String> seen = new HashSet<>();
    return newestFirst(owner).stream().filter(snapshot -> seen.add(snapshot.reference())).toList();
  }

  /** Empty for the name of one of the server's templates. */
  public Optional<Snapshot> find(String owner, String name) {
    return templates.has(name)
        ? Optional.empty()
        : newestFirst(owner).stream().filter(each -> matches(each, tagged(name))).findFirst();
  }

  /** The snapshot that had this name is deleted only once the new one is complete. */
  Snapshot take(SandboxInfo source, Optional<String> name) {
    String tagged = name.map(this::checked).orElse("");
    // The new snapshot must count as the newer one, even if the clock has been set back.
    Instant created =
        name.flatMap(given -> find(source.owner(), tagged))
            .map(earlier -> earlier.created().plusMillis(1))
            .filter(Instant.now()::isBefore)
            .orElseGet(Instant::now);
    Snapshot snapshot = Snapshot.of(source, tagged, created, false);
    registry.snapshot(snapshot);
    if (name.isPresent()) {
      newestFirst(source.owner()).stream()
          .filter(each -> each.name().equals(snapshot.name()))
          .skip(1)
          .forEach(registry::delete);
    }
    return snapshot;
  }

  private String checked(String name) {
    String tagged = tagged(name);
    String untagged = tagged.substring(0, tagged.indexOf(':'));
    if (!tagged.matches(NAME) || untagged.matches(SandboxInfo.ID)) {
      throw new HttpError(
          400,
          "\"name\" must be up to 128 letters, digits, dashes and underscores, then perhaps :TAG, and no id");
    }
    if (templates.has(untagged)) {
      throw new HttpError(
          400, "this server has a template named " + untagged + "; choose another name");
    }
    return tagged;
  }

  /** Sandboxes that were made from it keep their files. */
  public void delete(String owner, String name) {
    List<Snapshot> found = newestFirst(owner).stream().filter(each -> matches(each, name)).toList();
    if (found.isEmpty()) {
      throw new HttpError(404, "snapshot " + name + " was not found");
    }
    found.reversed().forEach(registry::delete);
  }
}
