package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** The mounts that a sandbox sees, by path. It is a model, and makes no system call. */
final class MountTree {
  private static final Mount ROOT = Mount.own(Mount.Kind.EMPTY_DIR, FilePath.ROOT, "", "");

  private final NavigableMap<FilePath, Mount> mounts = new TreeMap<>();

  /** The mask beneath each attached tree that lies on one. */
  private final Map<FilePath, Mount> covered = new HashMap<>();

  /** For each attached tree, the mounts that were carried into it. */
  private final Map<FilePath, List<FilePath>> carried = new HashMap<>();

  /** Of two mounts at one path, the later one is on top. */
  MountTree(Collection<Mount> all) {
    all.forEach(this::put);
  }

  MountTree copy() {
    MountTree copy = new MountTree(mounts.values());
    copy.covered.putAll(covered);
    copy.carried.putAll(carried);
    return copy;
  }

  Optional<Mount> at(FilePath path) {
    return Optional.ofNullable(mounts.get(path));
  }

  /** The innermost mount at or above a path. A link is no mount. */
  Mount holder(FilePath path) {
    Mount mount = mounts.get(path);
    if (mount != null && mount.kind() != Mount.Kind.LINK) {
      return mount;
    }
    return path.isRoot() ? ROOT : holder(path.parent());
  }

  /** The mounts and links at or beneath a path, parents first. */
  List<Mount> within(FilePath top) {
    return mounts.tailMap(top, true).values().stream()
        .takeWhile(mount -> mount.path().within(top))
        .toList();
  }

  /** Every mount and link, each with its present parent. */
  List<Mount> all() {
    Map<FilePath, Mount> linked = new TreeMap<>();
    mounts.forEach((path, mount) -> {
      Optional<Mount> parent = Optional.ofNullable(linked.get(holder(path.parent()).path()));
      linked.put(path, new Mount(mount.kind(), path, mount.source(), mount.rule(), parent));
    });
    return List.copyOf(linked.values());
  }

  List<FilePath> carriedInto(FilePath top) {
    return carried.getOrDefault(top, List.of());
  }

  /**
   * The carried mounts beneath a folder. Each lies on a copy of itself, so moving it again uncovers
   * no hidden file.
   */
  List<FilePath> movableBeneath(FilePath folder) {
    return FilePath.outermost(
        carried.values().stream()
            .flatMap(List::stream)
            .filter(path -> path.within(folder) && !path.equals(folder))
            .toList());
  }

  void put(Mount mount) {
    mounts.put(mount.path(), mount);
  }

  void setKind(Mount mount, Mount.Kind kind) {
    put(new Mount(kind, mount.path(), mount.source(), mount.rule(), mount.parent()));
  }

  void apply(MountChange change) {
    FilePath path = change.path();
    switch (change) {
      case MountChange.Attach attach -> {
        Optional<Mount> beneath = at(path).filter(mount -> mount.kind() != Mount.Kind.LINK);
        clear(path, attach.carried());
        beneath.ifPresent(mount -> covered.put(path, mount));
        carried.put(path, attach.carried());
        attach.mounts().forEach(this::put);
      }
      case MountChange.Split split -> setKind(split.mount(), holder(path).kind());
      case MountChange.Add add -> put(add.mount());
      case MountChange.Uncover _ -> clear(path, List.of());
      case MountChange.Remove remove -> {
        Optional<Mount> beneath = Optional.ofNullable(covered.get(path));
        clear(path, remove.carried());
        beneath.ifPresent(this::put);
      }
    }
  }

  private void clear(FilePath top, List<FilePath> kept) {
    for (Mount mount : within(top)) {
      FilePath path = mount.path();
      if (!path.withinAny(kept)) {
        mounts.remove(path);
        covered.remove(path);
        carried.remove(path);
        carried.replaceAll((_, paths) -> without(paths, path));
      }
    }
  }

  private static List<FilePath> without(List<FilePath> paths, FilePath path) {
    List<FilePath> rest = new ArrayList<>(paths);
    rest.remove(path);
    return rest;
  }
}
