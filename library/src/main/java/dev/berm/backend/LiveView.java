package dev.berm.backend;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * Changes which of the user's files a running sandbox sees. Whatever it attaches is read-only, with
 * its masks in place, until {@link #extend}. Not thread-safe.
 *
 * <p>A Landlock domain cannot be widened. So the domain of such a sandbox covers its whole root
 * folder, and the mounts alone decide what is there.
 */
public final class LiveView implements AutoCloseable {
  private final Plan launch;
  private final MountPointTracker mountPoints;
  private final MountTree tree;
  private final MountEditor editor;
  private final Set<FilePath> restricted = new TreeSet<>();

  public LiveView(Plan launch, LiveMounts mounts, MountPointTracker mountPoints) {
    this.launch = launch;
    this.mountPoints = mountPoints;
    this.tree = new MountTree(launch.mounts());
    this.editor = new MountEditor(mounts, launch, tree);
  }

  /** The changes that a request needs. Working them out changes nothing. */
  public final class Transition {
    private final ViewRequest request;
    private final MountDiff diff;

    private Transition(ViewRequest request, MountDiff diff) {
      this.request = request;
      this.diff = diff;
    }

    /** The mounts afterwards, each with the access that the rules give it. */
    public Plan plan() {
      MountTree next = new MountTree(List.of());
      for (Mount mount : diff.tree.all()) {
        FilePath path = mount.path();
        if (mount.kind() != Mount.Kind.READ && mount.kind() != Mount.Kind.WRITE) {
          next.put(mount);
        } else if (!request.rules().mayWrite(path).allowed()) {
          next.setKind(mount, Mount.Kind.READ);
        } else if (!launch.overlayRoots().roots().isEmpty()
            || next.holder(path).kind() != Mount.Kind.WRITE) {
          // The gate judges names from a root down, so a mount within a root is no second root.
          next.setKind(mount, Mount.Kind.WRITE);
        }
      }
      return launch.withMounts(next.all(), launch.pins());
    }

    /** Whether the processes that work in a folder would be left in a mount that is out of use. */
    public boolean strands(FilePath folder) {
      return diff.changes.stream()
          .anyMatch(change -> folder.within(change.path()) && !folder.withinAny(change.carried()));
    }

    /** The granted paths at which the sandbox has something of its own, which will be covered. */
    public List<FilePath> covered() {
      return diff.changes.stream()
          .filter(change -> change instanceof MountChange.Attach && change.carried().isEmpty())
          .map(MountChange::path)
          .filter(path -> request.changed().contains(path) && isOwnFolder(tree.holder(path)))
          .filter(editor::hasOwnContent)
          .toList();
    }

    /** Makes the changes. The predicate tells the folders that hold a socket of the user's. */
    public void make(Predicate<FilePath> holdsSocket) throws IOException {
      mountPoints.add(launch.withMounts(diff.tree.all(), launch.pins()));
      for (MountChange change : diff.changes) {
        FilePath path = change.path();
        boolean mayDetach =
            change instanceof MountChange.Remove && isSafeToDetach(path) && !holdsSocket.test(path);
        editor.make(change, mayDetach);
      }
      // Under review, the private home lies beneath an overlay, and must not change.
      if (!request.widens() && !launch.overlayRoots().review()) {
        mountPoints.prepare(launch.withMounts(tree.all(), launch.pins()));
      }
    }
  }

  public Transition transition(ViewRequest request) {
    List<FilePath> stale =
        tree.within(FilePath.ROOT).stream()
            .filter(mount -> request.widens() && isStale(mount, request))
            .map(Mount::path)
            .toList();
    return new Transition(request, new MountDiff(tree, request, FilePath.outermost(stale)));
  }

  /** A file that becomes writable loses its own mount too, since rename(2) cannot replace that. */
  private boolean isStale(Mount mount, ViewRequest request) {
    FilePath path = mount.path();
    if ((mount.kind() != Mount.Kind.READ && mount.kind() != Mount.Kind.WRITE)
        || !request.affects().test(path)
        || request.unmasked().contains(path)
        || launch.overlayRoots().contains(path)) {
      return false;
    }
    boolean becomesWritable =
        mount.kind() == Mount.Kind.READ && request.rules().mayWrite(path).allowed();
    return (becomesWritable && !Stat.isFolder(path)) || !editor.isCurrent(path);
  }

  private static boolean isOwnFolder(Mount mount) {
    return mount.kind() == Mount.Kind.PRIVATE || mount.kind() == Mount.Kind.TEMPORARY;
  }

  /**
   * umount2(MNT_DETACH) also takes the masks off a tree that a process still has open. Landlock
   * then denies opening its files, unless it has a rule from the launch for some folder in it. It
   * never denies stat(2), and before ABI 9 not connect(2).
   */
  private boolean isSafeToDetach(FilePath path) {
    return launch.mounts().stream()
            .noneMatch(mount -> mount.kind().showsHost() && mount.path().within(path))
        && tree.within(path).stream()
            .noneMatch(
                mount -> mount.kind() == Mount.Kind.HIDE || mount.kind() == Mount.Kind.EMPTY_DIR);
  }

  /**
   * A mount that keeps a path from becoming writable: something of the sandbox's own that the grant
   * would replace, or a cache in which Landlock lets commands write without the gate.
   */
  public Optional<Mount> obstacleToWriting(FilePath path) {
    Mount holder = tree.holder(path);
    if (holder.kind() == Mount.Kind.CACHE_OVERLAY || holder.kind() == Mount.Kind.GENERATED) {
      return Optional.of(holder);
    }
    return tree.within(path).stream()
        .filter(mount -> isOwnFolder(mount) || mount.kind() == Mount.Kind.CACHE_OVERLAY)
        .findFirst();
  }

  /** Makes the mounts read-only that the rules no longer let the sandbox write. */
  public void restrict(FileRules rules) throws IOException {
    for (FilePath path : stillWritable(rules)) {
      restricted.add(path);
      try {
        editor.makeReadOnly(path);
      } catch (Errno e) {
        if (!e.isAbsence()) {
          throw e;
        }
      }
    }
  }

  /** The mounts that have lost their write grant, where the gate must make no change. */
  public List<FilePath> revoked(FileRules rules) {
    List<FilePath> paths = stillWritable(rules);
    paths.addAll(
        mounts(
            Mount.Kind.READ, path -> restricted.contains(path) && !rules.isInWritableGrant(path)));
    return paths;
  }

  private List<FilePath> stillWritable(FileRules rules) {
    return mounts(Mount.Kind.WRITE, path -> !rules.mayWrite(path).allowed());
  }

  /** Makes mounts writable as the rules say. The gate must have their roots in its table. */
  public void extend(FileRules rules, WriteGate gate) throws IOException {
    for (FilePath path : mounts(Mount.Kind.READ, path -> rules.mayWrite(path).allowed())) {
      editor.makeWritable(path, gate);
    }
  }

  private List<FilePath> mounts(Mount.Kind kind, Predicate<FilePath> chosen) {
    List<FilePath> paths = new ArrayList<>();
    for (Mount mount : tree.within(FilePath.ROOT)) {
      if (mount.kind() == kind && chosen.test(mount.path())) {
        paths.add(mount.path());
      }
    }
    return paths;
  }

  @Override
  public void close() {
    editor.close();
  }
}
