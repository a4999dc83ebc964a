package dev.berm.workspace.remote;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.FileContents;
import dev.berm.workspace.overlay.LayerMerge;
import dev.berm.workspace.overlay.OverlayNormalizer;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Writes the difference between a remote copy and its manifest into the layers, as overlayfs would
 * have. It writes nowhere else, and can be repeated after a failure.
 */
public final class Download {
  private static final int MAX_NOTES = 20;
  private static final int NAME_MAX = 255;
  private static final long WORTH_HASHING = 1 << 20;

  /** An entry that is new or has changed. Its local path differs if it had to be renamed. */
  private record Change(FilePath remote, FilePath local, CopyLayer layer, CopyEntry entry) {}

  private final CopyChannel channel;
  private final CopyManifest sent;

  /**
   * Every folder, and the other entries of the folders that have changed: as sent, and as listed.
   */
  private final Map<FilePath, CopyEntry> before = new LinkedHashMap<>();

  private final Map<FilePath, CopyEntry> listing = new LinkedHashMap<>();

  private final NameConflicts conflicts;
  private final LayerWriter writer;
  private final Diagnostics diagnostics;
  private final List<Change> changes = new ArrayList<>();
  private final Set<FilePath> refused = new HashSet<>();
  private final Map<FilePath, FilePath> renamed = new HashMap<>();
  private final Map<FilePath, Map<String, CopyEntry>> fetched = new HashMap<>();
  private final byte[] chunk = new byte[CopyChannel.CHUNK];
  private int notes;

  /**
   * Reads the remote's listing.
   *
   * @param ignoresCase whether a layer's folders take names that differ in case for the same
   * @param isProtected whether a change to a path would need consent
   */
  public Download(
      CopyChannel channel,
      CopyManifest sent,
      Predicate<CopyLayer> ignoresCase,
      Predicate<FilePath> isProtected,
      Diagnostics diagnostics)
      throws IOException {
    this.channel = channel;
    this.sent = sent;
    Map<FilePath, CopyChannel.Listed> folders = channel.readListing(sent.folders());
    folders.forEach(
        (path, folder) -> flatten(path, folder.mode(), folder.files().orElse(Map.of()), listing));
    sent.folders()
        .forEach((path, folder) -> {
          boolean same = folders.containsKey(path) && folders.get(path).files().isEmpty();
          flatten(path, folder.mode, same ? Map.of() : folder.files(), before);
        });
    this.conflicts = new NameConflicts(sent, listing.keySet(), ignoresCase, isProtected);
    this.writer = new LayerWriter(this::modeOfFolder);
    this.diagnostics = diagnostics;
  }

  private static void flatten(
      FilePath folder, int mode, Map<String, CopyEntry> files, Map<FilePath, CopyEntry> into) {
    into.put(folder, CopyEntry.ofFolder(mode));
    files.forEach((name, entry) -> into.put(folder.child(name), entry));
  }

  /** Gives up every change at or beneath these paths. */
  void leaveOut(List<FilePath> paths) {
    before.keySet().removeIf(path -> path.withinAny(paths));
    listing.keySet().removeIf(path -> path.withinAny(paths));
  }

  /** Fetches nothing if the files take more than the given room. Returns whether any changed. */
  public boolean run(long room) throws IOException {
    skipTouched();
    Set<FilePath> databases = changedDatabases();
    listing.forEach((path, entry) -> {
      if (hasChanged(path) || databases.contains(path)) {
        admit(path, entry);
      }
    });
    requireRoom(room);
    for (Change change : changes) {
      if (!change.entry.isFolder()) {
        channel.get(change.remote);
      }
    }
    channel.endRequests();
    for (Change change : changes) {
      fetch(change);
    }
    if (!changes.isEmpty()) { // otherwise that round trip would bring nothing
      channel.readEnd();
    }
    boolean deleted = delete();
    writer.setFolderModes();
    if (notes > MAX_NOTES) {
      diagnostics.report("and " + (notes - MAX_NOTES) + " more such paths");
    }
    return deleted || !changes.isEmpty();
  }

  /**
   * Adds the files that came back to the manifest, with their hashes: if the user applies one, it
   * need not be sent. Returns whether there were any.
   */
  boolean addToManifest() {
    fetched.forEach((folder, files) -> {
      Map<String, CopyEntry> all = sent.filesIn(folder);
      all.putAll(files);
      sent.folders().put(folder, CopyFolder.of(CopyEntry.FOLDER, Stamp.UNKNOWN, all));
    });
    return !fetched.isEmpty();
  }

  /** Git calls utime on a pack whenever it would write an object that is in it. */
  private void skipTouched() throws IOException {
    Map<FilePath, FilePath> originals = new LinkedHashMap<>();
    listing.forEach((path, entry) -> {
      if (entry.size() >= WORTH_HASHING && hasChanged(path)) {
        originalOf(path, entry).ifPresent(file -> originals.put(path, file));
      }
    });
    if (originals.isEmpty()) {
      return;
    }
    for (FilePath path : originals.keySet()) {
      channel.askHash(path);
    }
    channel.endRequests();
    for (Map.Entry<FilePath, FilePath> original : originals.entrySet()) {
      FilePath path = original.getKey();
      CopyEntry entry = requireNonNull(listing.get(path));
      if (Stamp.ofContent(original.getValue(), entry.size()).matches(channel.readHash())) {
        CopyEntry touched = entry.with(requireNonNull(before.get(path)).origin());
        before.put(path, touched);
        remember(path, touched);
      }
    }
    channel.readEnd();
  }

  /** The local file that was sent, if it is unchanged and has the entry's mode and size. */
  private Optional<FilePath> originalOf(FilePath path, CopyEntry entry) {
    CopyEntry old = before.get(path);
    return sent.layerOf(path)
        .map(layer -> layer.lowerOf(path))
        .filter(_ -> old != null && old.mode() == entry.mode())
        .filter(file ->
            Stat.of(file)
                .filter(stat ->
                    stat.size() == entry.size()
                        && Stamp.of(stat).matches(requireNonNull(old).origin()))
                .isPresent());
  }

  private void remember(FilePath path, CopyEntry entry) {
    fetched.computeIfAbsent(path.parent(), _ -> new HashMap<>()).put(path.name(), entry);
  }

  private boolean hasChanged(FilePath path) {
    CopyEntry old = before.get(path);
    CopyEntry now = listing.get(path);
    return now != null && (old == null || !old.isUnchangedIn(now));
  }

  /** A database and its journal must come from the same side, so they are fetched together. */
  private Set<FilePath> changedDatabases() {
    Set<FilePath> files = new HashSet<>();
    for (FilePath path : listing.keySet()) {
      List<FilePath> parts = LayerMerge.databaseOf(path);
      if (!parts.isEmpty() && parts.stream().anyMatch(this::hasChanged)) {
        files.addAll(parts);
      }
    }
    return files;
  }

  private void admit(FilePath path, CopyEntry entry) {
    CopyEntry old = before.get(path);
    Optional<CopyLayer> layer = sent.layerOf(path);
    FilePath parent = renamed.get(path.parent());
    FilePath local = parent == null ? path : parent.child(path.name());
    boolean replaces = old != null && old.kind() != entry.kind();
    if (refused.contains(path.parent()) && (old == null || layer.isEmpty())) {
      refused.add(path);
    } else if (layer.isEmpty()) {
      refused.add(path);
      if (sent.boundaryOf(path).isPresent()) {
        note(path + " is not fetched: the sandbox may not change it");
      }
    } else if (!entry.isFolder()
        && entry.kind() != Stat.Kind.FILE
        && entry.kind() != Stat.Kind.LINK) {
      refuse(path, "it is a pipe, a socket or a device, or its path is too long");
    } else if (sent.boundaries().contains(path) && (old == null || replaces)) {
      refuse(path, "the sandbox may not replace it");
    } else if (OsText.encode(path.name()).length > NAME_MAX
        || OverlayNormalizer.isTooDeep(layer.get().upperOf(local))) {
      refuse(path, "its path is too long");
    } else {
      if ((replaces && sent.isPinned(path)) || (old == null && conflicts.has(local, layer.get()))) {
        local = conflicts.freeName(local, layer.get());
        note(path + " is fetched as " + local.name() + ": it would replace another path here");
      }
      if (!local.equals(path)) {
        renamed.put(path, local);
      }
      changes.add(new Change(path, local, layer.get(), entry));
    }
  }

  private void refuse(FilePath path, String reason) {
    refused.add(path);
    note(path + " is not fetched: " + reason);
  }

  private void note(String text) {
    if (++notes <= MAX_NOTES) {
      diagnostics.report(text);
    }
  }

  private void requireRoom(long room) throws IOException {
    long left = room;
    for (Change change : changes) {
      left -= change.entry.isFolder() ? 0 : change.entry.size();
      if (left < 0) {
        Change largest = Collections.max(changes, Comparator.comparingLong(it -> it.entry.size()));
        throw new IOException(
            "its files need more than the %s that are free here, and the largest, %s, has %s"
                .formatted(
                    Quantity.roughSize(room),
                    largest.remote,
                    Quantity.roughSize(largest.entry.size())));
      }
    }
    if (room - left >= CopyChannel.NOTABLE_BYTES) {
      diagnostics.report("fetching " + Quantity.roughSize(room - left));
    }
  }

  private void fetch(Change change) throws IOException {
    CopyEntry entry = change.entry;
    if (entry.isFolder()) {
      writer.putFolder(change.layer, change.local, entry.mode());
      return;
    }
    channel.startContent(change.remote, entry.size());
    if (entry.kind() == Stat.Kind.FILE) {
      writer.putFile(change.layer, change.local, file -> fetchContent(change, file));
      return;
    }
    CopyChannel.require(entry.size() > 0 && entry.size() < CopyChannel.PATH_MAX, "link");
    channel.readContent(chunk, (int) entry.size());
    String target = OsText.decode(chunk, 0, (int) entry.size());
    CopyChannel.require(target.indexOf(0) < 0, "link");
    writer.putLink(change.layer, change.local, target);
  }

  private void fetchContent(Change change, Fd file) throws IOException {
    CopyEntry entry = change.entry;
    Stamp hash = Stamp.OF_NOTHING;
    for (long left = entry.size(); left > 0; left -= chunk.length) {
      int length = (int) Math.min(left, chunk.length);
      channel.readContent(chunk, length);
      file.write(chunk, 0, length);
      hash = hash.then(chunk, length);
    }
    FileContents.setModeAndTime(file, entry.mode() & 0777, entry.modified());
    remember(change.remote, entry.with(hash));
  }

  /** A folder that holds anything which was not sent loses only the entries that were. */
  private boolean delete() throws IOException {
    Set<FilePath> covered = new HashSet<>();
    for (Change change : changes) {
      if (!change.entry.isFolder()) {
        covered.add(change.local);
      }
    }
    boolean any = false;
    for (FilePath path : before.keySet()) {
      if (listing.containsKey(path)) {
        continue;
      }
      Optional<CopyLayer> layer = sent.layerOf(path);
      if (covered.contains(path.parent())) {
        covered.add(path);
      } else if (layer.isPresent() && sent.boundaries().contains(path)) {
        note(path + " is gone there, and stays as it is here");
      } else if (layer.isPresent()
          && !sent.isPinned(path)
          && isInPlace(sent.boundaryOf(path).orElseThrow())) {
        writer.putWhiteout(layer.get(), path);
        covered.add(path);
        any = true;
      }
    }
    return any;
  }

  /**
   * A mount point cannot be removed. If it is gone, the sandbox has moved it, and not emptied it.
   */
  private boolean isInPlace(FilePath boundary) {
    CopyEntry listed = listing.get(boundary);
    return listed != null && listed.isFolder();
  }

  /** For a folder that has not changed, and only leads to a change. */
  private int modeOfFolder(CopyLayer layer, FilePath path) {
    CopyEntry entry = before.get(path);
    return entry != null && sent.layerOf(path).isPresent()
        ? entry.mode()
        : Stat.of(layer.lowerOf(path)).map(Stat::mode).orElse(0700);
  }
}
