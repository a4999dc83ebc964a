package dev.berm.workspace.remote;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.SecretFiles;
import dev.berm.workspace.overlay.OverlayNormalizer;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What a plan's mounts would show, found without mounting anything. */
final class VisibleTree {
  private static final long SECOND = 1_000_000_000L;

  /** More than a tick of the kernel's coarse clock. */
  private static final long TICK = 20_000_000L;

  /** An entry, with the local file that has its content, or else the content itself. */
  record Item(CopyEntry entry, @Nullable FilePath file, String text) {}

  /** A folder, with its entries other than folders. */
  record Folder(int mode, Map<String, Item> files) {}

  /** Parents first. */
  final Map<FilePath, Folder> folders = new LinkedHashMap<>();

  /** The folders that have the same mode and files as at the last sending. */
  final Set<FilePath> unchanged = new HashSet<>();

  /** See {@link CopyManifest#boundaries}. */
  final NavigableSet<FilePath> boundaries = new TreeSet<>();

  /** For each boundary that is writable. */
  final Map<FilePath, CopyLayer> layers;

  private final NavigableMap<FilePath, Mount> mounts = new TreeMap<>();
  private final FilePolicy files;
  private final boolean outline;
  private final long start = System.currentTimeMillis() * 1_000_000;
  private long scanned;

  /** An outline has the mount points of the user's files, and none of their content. */
  VisibleTree(Plan plan, FilePolicy files, Map<FilePath, CopyLayer> layers, boolean outline) {
    this.files = files;
    this.layers = new HashMap<>(layers);
    this.outline = outline;
    for (Mount mount : plan.mounts()) {
      if (mount.kind() != Mount.Kind.TEMPORARY || mount.parent().isPresent()) {
        mounts.put(mount.path(), mount);
      }
    }
    addFolder(FilePath.ROOT, 0700);
    boundaries.addAll(mounts.keySet());
  }

  /** It runs during the login, so it also does the local half of the comparison. */
  VisibleTree scan(Map<FilePath, CopyFolder> earlier) {
    for (Mount mount : mounts.values()) {
      FilePath path = mount.path();
      addParents(path.parent());
      switch (mount.kind()) {
        case READ, WRITE, CACHE_OVERLAY -> addMounted(mount, path);
        case PRIVATE -> addMounted(mount, FilePath.of(mount.source()));
        case OWN_FILE -> addMounted(mount, ResolvedPath.real(FilePath.of(mount.source())));
        case GENERATED -> addText(path, CopyEntry.FILE | 0755, mount.source());
        case LINK -> addText(path, CopyEntry.LINK, mount.source());
        case EMPTY_DIR, TEMPORARY -> addFolder(path, 0755);
        case HIDE, SOCKET -> withhold(path, Stat.isFolder(path));
        case EMPTY_FILE -> {
          if (mount.source().isEmpty()) {
            addText(path, CopyEntry.FILE | 0444, "");
          } else {
            addMounted(mount, FilePath.of(mount.source()));
          }
        }
      }
    }
    folders.forEach((path, folder) -> {
      if (earlier.getOrDefault(path, CopyFolder.UNKNOWN).wasSentFrom(folder)) {
        unchanged.add(path);
      }
    });
    scanned = System.nanoTime();
    return this;
  }

  /** After a slow login, git's refs could name objects that the scan did not find. */
  boolean isStale() {
    return System.nanoTime() - scanned > 2 * SECOND;
  }

  /** A sandbox may have left a file or a link in the private home, where a mount needs a folder. */
  private void addParents(FilePath folder) {
    if (!folders.containsKey(folder)) {
      addParents(folder.parent());
      addFolder(folder, 0755);
    }
  }

  private void addMounted(Mount mount, FilePath source) {
    FilePath path = mount.path();
    CopyLayer layer = layers.get(path);
    boolean ofUser = mount.kind().showsHost();
    if (outline && (ofUser || mount.kind() == Mount.Kind.PRIVATE)) {
      if (Stat.isFolder(source)) {
        addFolder(path, 0700);
      } else {
        withhold(path, false);
      }
      return;
    }
    Optional<Item> file = add(path, source, layer == null ? null : layer.upperOf(path), ofUser);
    if (file.isPresent()) {
      filesBeside(path).put(path.name(), file.get());
    } else if (!folders.containsKey(path)) {
      withhold(path, false);
    }
  }

  /** Adds a folder with all that is in it, but only returns a file or a link. */
  private Optional<Item> add(
      FilePath path, @Nullable FilePath lower, @Nullable FilePath upper, boolean ofUser) {
    boolean held = upper != null && Stat.exists(upper);
    FilePath file = held ? upper : lower;
    Stat stat = file == null ? null : Stat.of(file).orElse(null);
    if (file == null || stat == null) {
      return Optional.empty();
    }
    if (stat.isFolder()) {
      boolean merges =
          !held || (lower != null && Stat.isFolder(lower) && !NoFollowDirs.isOpaque(file));
      addTree(path, stat, merges ? lower : null, held ? upper : null, ofUser);
    } else if (stat.isFile() || stat.kind() == Stat.Kind.LINK) {
      int mode = stat.isFile() ? CopyEntry.FILE | stat.permissions() : CopyEntry.LINK;
      CopyEntry entry =
          new CopyEntry(mode, stat.size(), stat.modified(), Stamp.UNKNOWN, stamp(stat));
      return Optional.of(new Item(entry, file, ""));
    }
    return Optional.empty();
  }

  /** A file that has only just changed can change again, and keep its ctime. */
  private Stamp stamp(Stat stat) {
    long tick = stat.changed() % SECOND == 0 ? 2 * SECOND : TICK;
    return stat.changed() + tick < start ? Stamp.of(stat) : Stamp.UNKNOWN;
  }

  private void addTree(
      FilePath path,
      Stat stat,
      @Nullable FilePath lower,
      @Nullable FilePath upper,
      boolean ofUser) {
    Set<String> held = new HashSet<>();
    List<NoFollowFiles.Entry> entries = new ArrayList<>();
    try {
      if (upper != null) {
        entries.addAll(NoFollowFiles.list(upper));
        entries.forEach(entry -> held.add(entry.name()));
      }
      if (lower != null) {
        for (NoFollowFiles.Entry entry : NoFollowFiles.list(lower)) {
          if (!held.contains(entry.name())) {
            entries.add(entry);
          }
        }
      }
    } catch (Errno _) {
      withhold(path, true);
      return;
    }
    Map<String, Item> found = addFolder(path, stat.permissions());
    FilePath next = mounts.higherKey(path);
    boolean hasMounts = next != null && next.within(path);
    boolean allSuspect = ofUser && files.hidden().mayMatchAllIn(path);
    for (NoFollowFiles.Entry entry : entries) {
      String name = entry.name();
      FilePath child = path.child(name);
      FilePath above = upper != null && held.contains(name) ? upper.child(name) : null;
      if ((hasMounts && mounts.containsKey(child)) || isGitLock(child, name)) {
        continue;
      }
      if (OverlayNormalizer.isTooDeep(child)) {
        boundaries.add(child);
      } else if (ofUser
          && above == null
          && (allSuspect || files.hidden().mayMatch(name))
          && isHidden(child)) {
        withhold(child, entry.kind() == Stat.Kind.FOLDER);
      } else {
        FilePath below = lower == null ? null : lower.equals(path) ? child : lower.child(name);
        add(child, below, above, ofUser).ifPresent(item -> found.put(name, item));
      }
    }
  }

  /** The user's git removes its lock in a moment, but a copy of it would last for the whole run. */
  private boolean isGitLock(FilePath path, String name) {
    return name.endsWith(".lock") && path.withinAny(files.git().folders());
  }

  /** For a file that was saved after the plan was made. */
  private boolean isHidden(FilePath path) {
    Optional<FileRule> rule = files.hidden().hiding(path);
    return rule.isPresent()
        && (!SecretFiles.isSecretFileRule(rule.get())
            || files.hidden().secretFiles().isSecret(path));
  }

  /** Puts an empty entry in the place of one that is not sent, so that git sees no deletion. */
  void withhold(FilePath path, boolean isFolder) {
    boundaries.add(path);
    layers.remove(path);
    if (isFolder) {
      addFolder(path, 0);
    } else {
      addText(path, CopyEntry.FILE, "");
    }
  }

  private Map<String, Item> addFolder(FilePath path, int permissions) {
    Map<String, Item> found = new LinkedHashMap<>();
    folders.put(path, new Folder(CopyEntry.FOLDER | permissions, found));
    filesBeside(path).remove(path.name());
    return found;
  }

  private void addText(FilePath path, int mode, String text) {
    byte[] content = OsText.encode(text);
    Stamp hash = Stamp.OF_NOTHING.then(content, content.length);
    CopyEntry entry = new CopyEntry(mode, content.length, start, Stamp.UNKNOWN, hash);
    filesBeside(path).put(path.name(), new Item(entry, null, text));
  }

  Map<String, Item> filesBeside(FilePath path) {
    return requireNonNull(folders.get(path.parent())).files;
  }
}
