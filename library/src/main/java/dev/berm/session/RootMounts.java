package dev.berm.session;

import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.network.HostSocket;
import dev.berm.policy.files.RootFolder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Puts a root folder's files beneath a plan's mounts. No mount point can be made in the folder, so
 * each directory that needs one is shown entry by entry, in the sandbox's own empty root.
 */
final class RootMounts {
  private static final int MAX_MOUNTS = 10_000;

  /** What these hold belongs to a running system. */
  private static final List<FilePath> EMPTIED = List.of(FilePath.of("/run"), FilePath.of("/sys"));

  private final RootFolder root;
  private final List<Mount> mounts = new ArrayList<>();

  /** Where the folder's own entry is left out. */
  private final Set<FilePath> taken = new HashSet<>(FileRules.KERNEL_FOLDERS);

  /** The paths whose parents must be directories of the sandbox's own. */
  private final NavigableSet<FilePath> needed = new TreeSet<>();

  private RootMounts(RootFolder root) {
    this.root = root;
  }

  /**
   * Call this when the plan has all its other mounts outside /.berm.
   *
   * @param sockets the granted ones, which are mounted once the sandbox runs
   */
  static Plan addTo(Plan plan, RootFolder root, FileRules rules, List<HostSocket> sockets) {
    RootMounts layout = new RootMounts(root);
    List<Mount> planned = new ArrayList<>(plan.mounts());
    // A link of this machine's, such as /lib to usr/lib, would cover the folder's own /lib.
    planned.removeIf(mount ->
        mount.kind() == Mount.Kind.LINK
            && mount.parent().isEmpty()
            && GuestMounts.isSystem(mount.path())
            && root.has(mount.path()));
    for (Mount mount : planned) {
      layout.taken.add(mount.path());
      if (!layout.hasMountPoint(mount)) {
        layout.needed.add(mount.path());
      }
    }
    sockets.forEach(socket -> layout.takeOver(socket.path()));
    // A rule that hides /etc/shadow hides the folder's too.
    for (FilePath path : rules.paths()) {
      FileRule rule = rules.effectiveRule(path);
      if (rule.hides() && !rule.equals(FileRules.UNGRANTED) && root.has(path)) {
        layout.takeOver(path);
      }
    }
    layout.addEntries(FilePath.ROOT);
    layout.mounts.addAll(planned);
    return plan.withMounts(layout.mounts, plan.pins());
  }

  private void takeOver(FilePath path) {
    taken.add(path);
    needed.add(path);
  }

  /** Whether a file of Berm's replaces a regular file, with no link on the way. */
  private boolean hasMountPoint(Mount mount) {
    return (mount.kind() == Mount.Kind.OWN_FILE || mount.kind() == Mount.Kind.GENERATED)
        && root.find(mount.path(), Stat.Kind.FILE).equals(Optional.of(mount.path()));
  }

  /** A symbolic link at this path gives way to the entries of the directory that it leads to. */
  private void addEntries(FilePath folder) {
    FilePath real = root.find(folder, Stat.Kind.FOLDER).orElse(null);
    if (real == null) {
      return;
    }
    for (NoFollowFiles.Entry entry : list(real)) {
      FilePath path = folder.child(entry.name());
      FilePath source = root.outside(real).child(entry.name());
      if (taken.contains(path)) {
        continue;
      }
      if (path.containsAny(needed)) {
        addEntries(path);
      } else if (entry.kind() == Stat.Kind.LINK) {
        String target = NoFollowFiles.readLink(source).orElse(entry.name());
        boolean isMoved = !real.equals(folder) && !target.startsWith("/");
        add(Mount.Kind.LINK, path, isMoved ? real + "/" + target : target);
      } else if (entry.kind() == Stat.Kind.FOLDER && folder.isRoot() && list(path).isEmpty()) {
        add(Mount.Kind.EMPTY_DIR, path, ""); // which takes a live grant, as of /srv/data
      } else if (entry.kind() == Stat.Kind.FOLDER || entry.kind() == Stat.Kind.FILE) {
        add(Mount.Kind.OWN_FILE, path, source.toString());
      }
    }
  }

  /** Root can list another user's private folder, but the mount helper cannot bind from it. */
  private List<NoFollowFiles.Entry> list(FilePath real) {
    FilePath source = root.outside(real);
    boolean isClosed =
        CurrentProcess.uid() == 0
            && Stat.of(source).filter(it -> it.owner() != 0 && (it.mode() & 5) != 5).isPresent();
    if (EMPTIED.contains(real) || (isClosed && !real.isRoot())) {
      return List.of();
    }
    List<NoFollowFiles.Entry> entries = new ArrayList<>(NoFollowFiles.listIfPossible(source));
    entries.sort(Comparator.comparing(NoFollowFiles.Entry::name));
    return entries;
  }

  private void add(Mount.Kind kind, FilePath path, String source) {
    if (mounts.size() == MAX_MOUNTS) {
      throw root.setting()
          .fault(
              "%s needs over %d mounts, one for each entry of a folder such as %s; remove some entries"
                  .formatted(root.path(), MAX_MOUNTS, path.parent()));
    }
    mounts.add(new Mount(kind, path, source, root.setting().rule(), Optional.empty()));
  }
}
