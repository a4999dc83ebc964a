package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Turns file rules into mounts: one wherever the access differs from that of the folder above. */
public final class MountPlanner {

  private final FileRules rules;
  private final OverlayRoots overlays;
  private final Set<FilePath> pinnedLinks;
  private final Map<FilePath, FilePath> substitutes;
  private final NavigableMap<FilePath, Mount> own = new TreeMap<>();
  private final Map<FilePath, String> links;
  private final NavigableSet<FilePath> pending = new TreeSet<>();

  private final Deque<Mount> enclosing = new ArrayDeque<>();
  private final List<Mount> mounts = new ArrayList<>();
  private final Map<FilePath, NavigableSet<FilePath>> pins = new HashMap<>();

  /**
   * Plans at once, and reads the disk to learn which paths exist.
   *
   * @param ownMounts what Berm supplies, such as the private home; a write grant replaces one
   * @param links the symbolic links that lead to grants, with their targets
   * @param pinnedLinks the symbolic links that lead to denied paths, which must not be replaced
   * @param substitutes the files to mount in place of some hidden ones
   */
  public MountPlanner(
      FileRules rules,
      OverlayRoots overlays,
      List<Mount> ownMounts,
      Map<FilePath, String> links,
      Set<FilePath> pinnedLinks,
      Map<FilePath, FilePath> substitutes) {
    this.rules = rules;
    this.overlays = overlays;
    this.links = new HashMap<>(links);
    this.pinnedLinks = pinnedLinks;
    this.substitutes = substitutes;
    ownMounts.forEach(mount -> own.put(mount.path(), mount));
    pending.addAll(rules.pathsInGrants());
    pending.addAll(pinnedLinks);
    pending.addAll(own.keySet());
    pending.addAll(overlays.roots());
    pending.addAll(overlays.direct());
    pending.addAll(links.keySet());
    for (FilePath path; (path = pending.pollFirst()) != null; ) {
      while (!enclosing.isEmpty() && !path.within(enclosing.getFirst().path())) {
        enclosing.removeFirst();
      }
      visit(path);
    }
  }

  /** Parents come before the mounts inside them. */
  public List<Mount> mounts() {
    return List.copyOf(mounts);
  }

  public Map<FilePath, NavigableSet<FilePath>> pins() {
    return Collections.unmodifiableMap(pins);
  }

  private void visit(FilePath path) {
    Mount.Kind above = enclosing.isEmpty() ? Mount.Kind.EMPTY_DIR : enclosing.getFirst().kind();
    Mount mine = own.get(path);
    String link = links.get(path);
    if (mine == null && Plan.isProcOrDev(path)) {
      return; // a rule can lead here, as core.hooksPath = /dev/null does
    }
    if (above == Mount.Kind.WRITE && pinnedLinks.contains(path)) {
      pin(path);
    }
    if (link != null && mine == null) {
      if (!above.showsHost()) {
        add(Mount.Kind.LINK, path, link, RuleSource.builtIn("links to grants are kept"));
      }
      return;
    }
    FileRule rule = rules.effectiveRule(path);
    Mount.Kind wanted = kindFor(rule.effect());
    if (mine != null && wanted != Mount.Kind.WRITE) {
      add(mine.kind(), path, mine.source(), mine.rule());
      if (wanted == Mount.Kind.READ && !path.equals(Plan.SHARED_MEMORY)) {
        showEntries(path);
      }
    } else if (rule.isDefaultProtection()
        && above == Mount.Kind.WRITE
        && (overlays.contains(path) || overlays.isGated(path))) {
      return; // the write gate or the apply of the overlay asks for consent

    } else if (wanted == Mount.Kind.WRITE
        && above == wanted
        && overlays.contains(path) != overlays.contains(enclosing.getFirst().path())) {
      add(wanted, path, "", rule.rule());
    } else if (wanted != above
        && (wanted.showsHost()
            || above.showsHost()
            || (substitutes.containsKey(path) && rules.hasGrantAt(path)))) {
      Stat.Kind kind = Stat.of(path).map(Stat::kind).orElse(Stat.Kind.LINK);
      if (wanted == Mount.Kind.READ && !above.showsHost() && holdsOwnMount(path)) {
        showEntries(path);
      } else if (kind != Stat.Kind.LINK) {
        boolean emptied =
            !wanted.showsHost() && kind == Stat.Kind.FOLDER && holdsAnythingVisible(path);
        String source = Objects.toString(substitutes.get(path), "");
        add(emptied ? Mount.Kind.EMPTY_DIR : wanted, path, source, rule.rule());
      }
    }
  }

  private static Mount.Kind kindFor(FileRule.Effect effect) {
    return switch (effect) {
      case READ, PROTECT -> Mount.Kind.READ;
      case WRITE -> Mount.Kind.WRITE;
      case CACHE -> Mount.Kind.CACHE_OVERLAY;
      case HIDE -> Mount.Kind.HIDE;
      case HIDE_AS_EMPTY -> Mount.Kind.EMPTY_FILE;
    };
  }

  private boolean holdsOwnMount(FilePath folder) {
    FilePath next = own.higherKey(folder);
    return next != null && next.within(folder);
  }

  private boolean holdsAnythingVisible(FilePath folder) {
    return pending.stream()
        .takeWhile(path -> path.within(folder))
        .anyMatch(path ->
            own.containsKey(path) || links.containsKey(path) || rules.mayRead(path).allowed());
  }

  /** Grants a folder entry by entry, so that the private home or /tmp in it stays writable. */
  private void showEntries(FilePath folder) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      if (entry.kind() == Stat.Kind.LINK) {
        NoFollowFiles.readLink(path).ifPresent(target -> links.put(path, target));
        pending.add(path);
      } else if (entry.kind() == Stat.Kind.FILE || entry.kind() == Stat.Kind.FOLDER) {
        pending.add(path);
      }
    }
  }

  private void add(Mount.Kind kind, FilePath path, String source, RuleSource rule) {
    Mount mount = new Mount(kind, path, source, rule, Optional.ofNullable(enclosing.peekFirst()));
    if (!enclosing.isEmpty() && enclosing.getFirst().kind() == Mount.Kind.WRITE) {
      pin(path.parent());
    }
    mounts.add(mount);
    if (kind != Mount.Kind.LINK) {
      enclosing.addFirst(mount);
    }
  }

  /**
   * Renaming a parent folder would move a denied file away from its rule. The write gate refuses
   * such renames itself.
   */
  private void pin(FilePath path) {
    FilePath top = enclosing.getFirst().path();
    for (FilePath at = path; !at.equals(top) && !overlays.isGated(top); at = at.parent()) {
      pins.computeIfAbsent(top, _ -> new TreeSet<>()).add(at);
    }
  }
}
