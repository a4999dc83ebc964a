package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * After a run, removes copy-ups without a change, expands opaque folders into whiteouts, and
 * records the {@link Baseline}. It can be repeated after a crash.
 */
public final class OverlayNormalizer {
  private static final long LARGE = 64 << 20;

  /** The largest file that is kept for a merge. */
  public static final int MAX_BASE = 2 << 20;

  /** PATH_MAX, less room for one more name. */
  private static final int MAX_PATH = 3800;

  private final ChangeStore store;
  private final Baseline baseline;
  private final SavedPermissions permissions;
  private final LaunchListing listing;

  /** The paths of the baseline that no layer has been found to change. */
  private final Set<FilePath> unseen;

  private final Map<FilePath, Long> copied = new TreeMap<>();
  private final List<FilePath> lostBases = new ArrayList<>();

  private OverlayNormalizer(ChangeStore store) throws IOException {
    this.store = store;
    this.baseline = new Baseline(store.folder());
    this.unseen = baseline.paths();
    this.permissions = new SavedPermissions(store.folder());
    this.listing = LaunchListing.read(store.launch().listingFile(), store.start(), this::isTouched);
  }

  public static boolean isTooDeep(FilePath held) {
    return held.toString().length() > MAX_PATH / 4
        && OsText.encode(held.toString()).length > MAX_PATH;
  }

  /** Returns the large files that were copied up, with their sizes. */
  static Map<FilePath, Long> normalize(ChangeStore store) throws IOException {
    GitStateExtractor.run(store);
    OverlayNormalizer normalizer = new OverlayNormalizer(store);
    Baseline baseline = normalizer.baseline;
    NoFollowFiles.makeFolders(baseline.copyOf(FilePath.ROOT).parent());
    for (UpperDir dir : store.layers()) {
      Optional<Stat> upper = Stat.of(dir.upper());
      if (upper.isPresent()) {
        normalizer.permissions.open(dir.upper(), upper.get());
        normalizer.visit(dir.root(), dir.pathOf(dir.root()), !dir.protectedOnly());
      }
    }
    for (FilePath path : normalizer.unseen) {
      baseline.forget(path);
    }
    if (!normalizer.lostBases.isEmpty()) {
      GitBases.recover(store, baseline, normalizer.lostBases);
    }
    if (store.isCopy()) {
      baseline.save();
      store.save(0);
    } else {
      SyncBatch batch = new SyncBatch();
      if (store.layers().stream()
              .anyMatch(dir -> !NoFollowFiles.listIfPossible(dir.upper()).isEmpty())
          || HeldHome.note(store).isPresent()) {
        batch.addAllAround(store.folder()); // a volatile overlay has synced nothing
      }
      baseline.save(batch);
      store.saveNormalized(batch);
    }
    NoFollowDirs.removeTree(store.launch().folder());
    return normalizer.copied;
  }

  /** Whether the layer has the folder, or something that replaces or covers it. */
  private boolean isTouched(FilePath folder) {
    UpperDir dir = store.layerOf(folder).orElse(null);
    for (FilePath at = folder; dir != null && at.within(dir.top()); at = at.parent()) {
      FilePath upper = dir.pathOf(at);
      Optional<Stat> stat = Stat.of(upper);
      if (stat.isPresent()) {
        return at.equals(folder) || !stat.get().isFolder() || NoFollowDirs.isOpaque(upper);
      }
    }
    return false;
  }

  private void visit(FilePath path, FilePath upper, boolean mayBeOnHost) throws IOException {
    Optional<Stat> found = Stat.of(upper);
    if (found.isEmpty() || isTooDeep(upper)) {
      return;
    }
    Stat own = found.get();
    permissions.open(upper, own);
    Optional<Stat> host = mayBeOnHost ? Stat.of(path) : Optional.empty();
    boolean hostHasFolder = host.isPresent() && host.get().isFolder();
    if (own.isFile() && host.isPresent() && !baseline.knows(path)) {
      if (host.get().size() >= LARGE) {
        copied.put(path, host.get().size());
      }
      if (host.get().isFile()
          && !isLooseObject(path)
          && host.get().size() == own.size()
          && host.get().permissions() == permissions.of(upper, own)
          && FileContents.equal(upper, path)) {
        NoFollowDirs.remove(upper);
        return;
      }
    }
    if (own.kind() == Stat.Kind.DEVICE && host.isEmpty()) {
      NoFollowDirs.remove(upper); // both sides deleted it
      return;
    }
    note(path, host, own.kind() != Stat.Kind.DEVICE && !isLooseObject(path));
    if (own.isFolder()) {
      LayerPacking.packIfMany(store, path, upper);
      if (NoFollowDirs.isOpaque(upper)) {
        expandOpaque(path, upper, hostHasFolder);
      }
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(upper)) {
        visit(path.child(entry.name()), upper.child(entry.name()), hostHasFolder);
      }
    } else if (hostHasFolder) {
      noteDeleted(path);
    }
  }

  /** Git's utime copies an object up. That copy stays, since the user's gc may prune theirs. */
  private static boolean isLooseObject(FilePath path) {
    FilePath folder = path.parent();
    return folder.parent().name().equals(ObjectChanges.FOLDER)
        && GitObjects.isId(folder.name() + path.name());
  }

  /** Replaces a folder's opaque attribute by a whiteout for each of the host's names. */
  private void expandOpaque(FilePath folder, FilePath upper, boolean onHost) throws IOException {
    for (NoFollowFiles.Entry entry :
        onHost ? NoFollowFiles.listIfPossible(folder) : List.<NoFollowFiles.Entry>of()) {
      FilePath own = upper.child(entry.name());
      Optional<Stat> stat = Stat.of(own);
      if (stat.isEmpty() && !listing.lacked(folder.child(entry.name()))) {
        NoFollowDirs.makeWhiteout(own);
      } else if (stat.isPresent() && stat.get().isFolder()) {
        permissions.open(own, stat.get());
        NoFollowDirs.setOpaque(own, true);
      }
    }
    NoFollowDirs.setOpaque(upper, false);
  }

  private void noteDeleted(FilePath folder) throws IOException {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      note(path, Stat.of(path), false);
      if (entry.kind() == Stat.Kind.FOLDER) {
        noteDeleted(path);
      }
    }
  }

  private void note(FilePath path, Optional<Stat> host, boolean keepBase) throws IOException {
    unseen.remove(path);
    if (baseline.knows(path)) {
      return;
    }
    String stamp = listing.stampAtStart(path, host);
    baseline.set(path, stamp);
    if (!keepBase || host.isEmpty() || !host.get().isFile()) {
      return;
    }
    FilePath base = baseline.copyOf(path);
    FilePath fromLaunch = store.launch().copyOf(path);
    boolean unchanged = stamp.equals(StatFingerprint.of(host));
    NoFollowDirs.remove(base);
    if (Stat.exists(fromLaunch)) {
      NoFollowDirs.hardLink(fromLaunch, base);
    } else if (unchanged && host.get().size() <= MAX_BASE && (host.get().mode() & 0400) != 0) {
      FileContents.copy(path, base, host.get().permissions());
    } else if (stamp.equals(StatFingerprint.CHANGED)) {
      lostBases.add(path);
    }
  }
}
