package dev.berm.policy.files;

import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The folder that --rootfs makes the sandbox's system. Its content is untrusted, and it is shown at
 * other paths than those by which the file rules know it. So no sandbox may write it, and it may
 * hold nothing that a rule hides.
 *
 * @param path free of symbolic links
 */
public record RootFolder(FilePath path, Setting setting) {
  private static final int MAX_LINKS = 40;

  /** Call this once the builder has every write grant. */
  static RootFolder of(FileRulesBuilder builder, Setting setting, ResolvedPath resolved) {
    FilePath path = resolved.real();
    if (!Stat.isFolder(path)) {
      throw setting.fault(path + " is not a folder; unpack a system into one, and name that");
    }
    WriteHistory history = new WriteHistory(builder);
    for (ResolvedPath.Link link : resolved.links()) {
      if (history.includes(link.path())) {
        throw setting.fault(
            "%s is a link that a sandbox could have changed; if you mean %s, name that path"
                .formatted(link.path(), path));
      }
    }
    if (holdsHome(path, builder.host.home()) || path.withinAny(FileRules.KERNEL_FOLDERS)) {
      throw setting.fault(
          path + " would show your own machine; name a folder that holds only another system");
    }
    for (FilePath grant : builder.writableGrants()) {
      if (path.within(grant) || grant.within(path)) {
        throw setting.fault(
            "the sandbox could change its own system in %s, because it may write %s; keep the two apart"
                .formatted(path, grant));
      }
    }
    if (!Stat.exists(path.child("bin")) && !Stat.exists(path.child("usr"))) {
      throw setting.fault(path + " has neither bin nor usr; name the top folder of a system");
    }
    return new RootFolder(path, setting);
  }

  /** By inode, because a bind mount gives a folder a second path. */
  private static boolean holdsHome(FilePath folder, FilePath home) {
    Optional<Stat> stat = Stat.of(folder);
    return (stat.isPresent() && Stat.of(home).filter(stat.get()::isSameFile).isPresent())
        || (!home.isRoot() && holdsHome(folder, home.parent()));
  }

  /** Also throws for a hidden file that does not exist yet, since no mask would follow it here. */
  void requireNothingHidden(FileRules rules, HiddenPaths hidden) {
    Set<FilePath> paths = new TreeSet<>(rules.paths());
    paths.add(path);
    for (FilePath named : paths) {
      Optional<FileRule> rule = named.within(path) ? hidden.hiding(named) : Optional.empty();
      if (rule.isPresent()) {
        throw setting.fault(
            "%s would show %s, which is hidden: %s; keep the system apart from hidden files"
                .formatted(path, named, rule.get().rule()));
      }
    }
    if (hidden.mayLieBeneath(path)) {
      throw setting.fault(
          path
              + " would show the files that a grant or a pattern hides there by name; keep the system outside your grants and patterns");
    }
  }

  /**
   * Follows the symbolic links of a path inside as chroot(2) would: neither an absolute target nor
   * ".." leaves the folder. Empty for a loop.
   */
  public Optional<FilePath> resolve(FilePath inside) {
    Deque<String> names = new ArrayDeque<>(inside.names());
    FilePath at = FilePath.ROOT;
    for (int links = 0; !names.isEmpty(); ) {
      at = at.resolve(names.removeFirst());
      Optional<String> target = NoFollowFiles.readLink(outside(at));
      if (target.isPresent()) {
        if (++links > MAX_LINKS) {
          return Optional.empty();
        }
        OsText.split(target.get(), '/').reversed().forEach(names::addFirst);
        at = target.get().startsWith("/") ? FilePath.ROOT : at.parent();
      }
    }
    return Optional.of(at);
  }

  /** Where a {@linkplain #resolve resolved} path is on this machine. Follow no link to open it. */
  public FilePath outside(FilePath inside) {
    return inside.moved(FilePath.ROOT, path);
  }

  /** The resolved path, if it leads to a file of this kind. */
  public Optional<FilePath> find(FilePath inside, Stat.Kind kind) {
    return resolve(inside).filter(real -> Stat.is(outside(real), kind));
  }

  /** Whether the folder has an entry at a path inside, even a link that leads nowhere. */
  public boolean has(FilePath inside) {
    return resolve(inside.parent())
        .filter(folder -> Stat.exists(outside(folder.resolve(inside.name()))))
        .isPresent();
  }

  /** Whether one of a sandbox's mounts shows a part of this folder. */
  public boolean supplies(Mount mount) {
    return mount.rule().equals(setting.rule()) && mount.kind() != Mount.Kind.EMPTY_DIR;
  }

  /** The user's own login shell may be missing here. */
  public String shell() {
    return find(FilePath.of("/bin/bash"), Stat.Kind.FILE).isPresent() ? "/bin/bash" : "/bin/sh";
  }
}
