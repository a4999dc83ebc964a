package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/** Works out the changes that turn a sandbox's mounts into the wanted ones, from the top down. */
final class MountDiff {
  final List<MountChange> changes = new ArrayList<>();

  /** The mounts as they will be after the changes. */
  final MountTree tree;

  private final ViewRequest request;
  private final MountTree wanted;

  /** The stale mounts show a file or folder that has been replaced since, and are made again. */
  MountDiff(MountTree present, ViewRequest request, List<FilePath> stale) {
    this.tree = present.copy();
    this.request = request;
    this.wanted = new MountTree(request.wanted().mounts());
    stale.forEach(this::remove);
    NavigableSet<FilePath> paths = new TreeSet<>(request.changed());
    paths.addAll(request.links());
    for (FilePath path : request.unmasked()) {
      if (!Stat.isFolder(path) && tree.holder(path.parent()).kind().showsHost()) {
        add(new MountChange.Uncover(path));
      }
    }
    for (FilePath path : request.changed()) {
      for (FilePath mask : request.masked()) {
        if (path.within(mask) && Stat.isFolder(mask) && tree.holder(mask).kind().showsHost()) {
          add(new MountChange.Add(Mount.own(Mount.Kind.HIDE, mask, "", "")));
        }
      }
      // A grant inside a masked folder needs an empty folder in the place of that mask.
      if (tree.holder(path).kind() == Mount.Kind.HIDE) {
        paths.add(tree.holder(path).path());
      }
    }
    for (MountTree side : List.of(tree, wanted)) {
      side.within(FilePath.ROOT).stream()
          .map(Mount::path)
          .filter(request.affects())
          .forEach(paths::add);
    }
    paths.forEach(this::visit);
  }

  private void add(MountChange change) {
    changes.add(change);
    tree.apply(change);
  }

  private void remove(FilePath path) {
    add(new MountChange.Remove(path, tree.carriedInto(path)));
  }

  private static boolean isGrant(Mount mount) {
    return mount.kind() == Mount.Kind.READ || mount.kind() == Mount.Kind.WRITE;
  }

  /** Berm's own files and a redacted copy are masks too, where they lie on a file of the user's. */
  private static boolean isMask(Mount mount) {
    return switch (mount.kind()) {
      case HIDE, EMPTY_FILE, EMPTY_DIR -> !mount.path().isRoot();
      case OWN_FILE -> !mount.needsMountPoint();
      default -> false;
    };
  }

  private void visit(FilePath path) {
    Optional<Mount> exact = wanted.at(path);
    Optional<Mount> present = tree.at(path);
    Mount holder = wanted.holder(path);
    if (exact.filter(mount -> mount.kind() == Mount.Kind.LINK).isPresent()) {
      boolean isMade = present.map(Mount::source).equals(exact.map(Mount::source));
      if (!isMade && takesMountPoints(tree.holder(path), path)) {
        add(new MountChange.Add(exact.get()));
      }
    } else if (isGrant(holder)) {
      show(path, holder);
    } else if (request.affects().test(path) || exact.isPresent()) {
      boolean isGranted =
          present.filter(mount -> isGrant(mount) || mount.kind() == Mount.Kind.LINK).isPresent();
      boolean isMasked = exact.filter(MountDiff::isMask).isPresent();
      if (isGranted && (isMasked || !request.widens())) {
        remove(path);
      }
      if (isMasked) {
        mask(exact.orElseThrow());
      }
    }
  }

  /** Whether a mount is a folder of the sandbox's own, in which a path can be made. */
  private static boolean takesMountPoints(Mount holder, FilePath path) {
    return !holder.path().equals(path)
        && switch (holder.kind()) {
          case PRIVATE, TEMPORARY, EMPTY_DIR -> true;
          default -> false;
        };
  }

  private void show(FilePath path, Mount grant) {
    Mount holder = tree.holder(path);
    Mount top = new Mount(grant.kind(), path, "", grant.rule(), Optional.empty());
    if (isGrant(holder)) {
      boolean writable = request.rules().mayWrite(holder.path()).allowed();
      boolean differs = writable != (grant.kind() == Mount.Kind.WRITE);
      if (differs && grant.path().equals(path) && !holder.path().equals(path)) {
        add(new MountChange.Split(top, tree.movableBeneath(path)));
      }
    } else if (takesMountPoints(holder, path)
        ? grant.path().equals(path)
        : isMask(holder)
            && holder.path().equals(path)
            && request.widens()
            && request.changed().contains(path)) {
      attach(top);
    }
  }

  private void mask(Mount mask) {
    Mount holder = tree.holder(mask.path());
    if (mask.kind() == Mount.Kind.EMPTY_DIR) {
      if (holder.kind() == Mount.Kind.HIDE || holder.kind().showsHost()) {
        attach(new Mount(mask.kind(), mask.path(), "", mask.rule(), Optional.empty()));
      }
    } else if (holder.kind().showsHost()
        || (mask.kind() == Mount.Kind.OWN_FILE
            && holder.path().equals(mask.path())
            && !holder.source().equals(mask.source()))) {
      add(new MountChange.Add(mask));
    }
  }

  /** No mount is moved off a folder of the user's, where it may cover a hidden file. */
  private void attach(Mount top) {
    FilePath path = top.path();
    List<Mount> present = tree.holder(path).kind().showsHost() ? List.of() : tree.within(path);
    List<FilePath> carried =
        FilePath.outermost(
            present.stream()
                .filter(mount -> mount.kind() != Mount.Kind.LINK)
                .map(Mount::path)
                .filter(inner -> !inner.equals(path) && Stat.exists(inner))
                .toList());
    List<Mount> mounts = new ArrayList<>(List.of(readOnly(top)));
    for (Mount mount : wanted.within(path)) {
      boolean isOfRules = isGrant(mount) || isMask(mount) || mount.kind() == Mount.Kind.LINK;
      if (isOfRules && !mount.path().equals(path) && !mount.path().withinAny(carried)) {
        mounts.add(readOnly(mount));
      }
    }
    carried.forEach(inner -> mounts.add(tree.holder(inner)));
    mounts.sort(Comparator.comparing(Mount::path));
    add(new MountChange.Attach(mounts, carried));
  }

  private static Mount readOnly(Mount mount) {
    return mount.kind() == Mount.Kind.WRITE
        ? new Mount(Mount.Kind.READ, mount.path(), "", mount.rule(), mount.parent())
        : mount;
  }
}
