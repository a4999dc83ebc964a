package dev.berm.backend;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.MountTable;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Has the mount helper make each {@link MountChange}. Not thread-safe. */
final class MountEditor implements AutoCloseable {
  /** It has mode 0 on a read-only mount, so no process inside can enter it. */
  static final FilePath CLOSED = FilePath.of("/.berm/closed");

  private static final FilePath STAGE = CLOSED.child("stage");

  private final LiveMounts live;
  private final Plan launch;
  private final MountTree tree;

  /**
   * The mounts that were made or moved here, since the sandbox may rename a folder on the way to
   * one.
   */
  private final Map<FilePath, Fd> made = new HashMap<>();

  /** The folders that those mounts cover. */
  private final Map<FilePath, Fd> covered = new HashMap<>();

  private int parked;

  /** It keeps the tree up to date, also when a change fails half-way. */
  MountEditor(LiveMounts live, Plan launch, MountTree tree) {
    this.live = live;
    this.launch = launch;
    this.tree = tree;
  }

  /** With {@code mayDetach}, unmounting a removed mount would uncover nothing. */
  void make(MountChange change, boolean mayDetach) throws IOException {
    FilePath path = change.path();
    switch (change) {
      case MountChange.Attach attach -> attach(attach, attach.mounts(), attach.carried());
      case MountChange.Split split -> {
        attach(split, List.of(split.mount()), List.of(path));
        live.setCovered(path, Optional.of(coveredAt(path)));
        makeReadOnly(path);
      }
      case MountChange.Remove remove -> remove(remove, mayDetach);
      case MountChange.Add add -> add(add);
      case MountChange.Uncover uncover -> uncover(uncover);
    }
  }

  /** A copy of each carried mount takes its place until it arrives, so its path never fails. */
  private void attach(MountChange change, List<Mount> mounts, List<FilePath> copied)
      throws IOException {
    FilePath path = change.path();
    makeMountPoint(FilePath.ROOT, STAGE, "folder", "");
    live.run(List.of(), "tmpfs", STAGE, "755", "1m");
    try (Fd stage = live.open(STAGE)) {
      live.buildBeneath(stage, launch.withMounts(mounts, Map.of()), copied);
      for (Mount mount : mounts) {
        if (mount.kind() == Mount.Kind.EMPTY_DIR) {
          live.run(List.of(stage), "remount-ro", mount.path());
        }
      }
      try (Fd top = open(stage, path)) {
        // The helper binds from its own copy of the mounts, which may lack a newer one.
        if (mounts.getFirst().kind().showsHost()
            && !copied.contains(path)
            && !showsHostsFile(top, path)) {
          throw new IOException("it was mounted after the run began, or is being replaced");
        }
        Mount holder = tree.holder(path);
        if (!holder.kind().showsHost() && !holder.path().equals(path)) {
          makeMountPoint(holder.path(), path, kindOf(top), "");
        }
        cover(change, top);
      }
    } finally {
      live.unmount(STAGE);
    }
  }

  private void cover(MountChange change, Fd top) throws IOException {
    FilePath path = change.path();
    Map<FilePath, Fd> moving = new HashMap<>();
    try (Fd place = live.open(path)) {
      for (FilePath inner : change.carried()) {
        moving.put(inner, openMount(inner));
      }
      live.ask(List.of(top, place), "move");
      tree.apply(change);
      forget(path);
      made.put(path, top.duplicate());
      covered.put(path, place.duplicate());
      for (Map.Entry<FilePath, Fd> inner : moving.entrySet()) {
        moveBeneath(inner.getValue(), top, inner.getKey().moved(path, FilePath.ROOT));
        if (!made.containsKey(inner.getKey())) {
          made.put(inner.getKey(), inner.getValue().duplicate());
        }
      }
    } finally {
      moving.values().forEach(Fd::close);
    }
  }

  private void moveBeneath(Fd mount, Fd folder, FilePath path) throws IOException {
    try (Fd place = open(folder, path)) {
      live.ask(List.of(mount, place), "move");
    }
  }

  /**
   * The mount is first parked in the closed folder, where it keeps its masks and the write gate
   * refuses every change. Once it is also detached, Landlock denies what is opened through a folder
   * in it, because the path no longer leads to the sandbox's root.
   */
  private void remove(MountChange.Remove change, boolean mayDetach) throws IOException {
    FilePath path = change.path();
    Mount above = tree.holder(path.parent());
    if (tree.at(path).orElseThrow().kind() != Mount.Kind.LINK) {
      for (FilePath inner : change.carried()) {
        try (Fd mount = openMount(inner)) {
          if (!above.kind().showsHost()) {
            makeMountPoint(above.path(), inner, kindOf(mount), "");
          }
          moveBeneath(mount, coveredAt(path), inner.moved(path, FilePath.ROOT));
        }
      }
      try (Fd mount = openMount(path)) {
        park(path, mount, mayDetach);
      } catch (Errno e) {
        // The kernel detaches a mount whose mount point is replaced or removed outside.
        boolean isGone = e.isAbsence() || e.number() == Errno.EINVAL;
        if (!isGone || !(made.containsKey(path) || above.kind().showsHost())) {
          throw e;
        }
      }
      tree.within(path).stream()
          .map(Mount::path)
          .filter(inner -> !inner.withinAny(change.carried()))
          .forEach(this::forget);
    }
    tree.apply(change);
    // Another run may have a mount on the same mount point in a private folder.
    if (above.kind() == Mount.Kind.TEMPORARY || above.kind() == Mount.Kind.EMPTY_DIR) {
      makeMountPoint(above.path(), path, "none", "");
    }
  }

  private Fd coveredAt(FilePath path) throws Errno {
    Fd folder = covered.get(path);
    if (folder == null) {
      throw new Errno(Errno.ENOENT);
    }
    return folder;
  }

  private void park(FilePath path, Fd mount, boolean mayDetach) throws IOException {
    FilePath spot = CLOSED.child(Integer.toString(++parked));
    makeMountPoint(FilePath.ROOT, spot, kindOf(mount), "");
    try (Fd place = live.open(spot)) {
      live.ask(List.of(mount, place), "move");
    } catch (Errno e) {
      // move_mount(2) refuses a mount of something deleted, which has nothing in it to uncover.
      try (Fd shown = live.open(path)) {
        if (e.number() != Errno.ENOENT || !Stat.of(shown).isSameFile(Stat.of(mount))) {
          throw e;
        }
      }
      live.unmount(path);
      return;
    }
    // The gate could take a detached path for one in /tmp, and change the mode of its file.
    if (setAccess(mount, "all-ro") && mayDetach) {
      live.unmount(spot);
    }
  }

  private void add(MountChange.Add change) throws IOException {
    Mount mount = change.mount();
    FilePath path = mount.path();
    try {
      if (mount.kind() == Mount.Kind.LINK) {
        makeMountPoint(tree.holder(path).path(), path, "link", mount.source());
      } else if (mount.source().isEmpty()) {
        live.mask(path, mount.kind() == Mount.Kind.EMPTY_FILE);
      } else {
        live.bind(FilePath.of(mount.source()), path, false);
      }
    } catch (Errno e) {
      Mounter.requireHarmless(e, mount, launch);
    }
    tree.apply(change);
  }

  private void uncover(MountChange.Uncover change) throws IOException {
    FilePath path = change.path();
    forget(path);
    tree.apply(change);
    try {
      while (true) {
        live.unmount(path);
      }
    } catch (Errno e) {
      if (e.number() != Errno.EINVAL && !e.isAbsence()) {
        throw e;
      }
    }
  }

  /** Whether the sandbox has the user's present file or folder at a path. */
  boolean isCurrent(FilePath path) {
    try (Fd inside = live.open(path)) {
      return showsHostsFile(inside, path);
    } catch (IOException e) {
      return false;
    }
  }

  /** Whether the sandbox has something of its own at a path, other than an empty mount point. */
  boolean hasOwnContent(FilePath path) {
    try (Fd inside = live.open(path)) {
      return Stat.of(inside).isFolder() ? !isEmptyFolder(inside) : Stat.of(inside).size() > 0;
    } catch (IOException e) {
      return false;
    }
  }

  private static boolean isEmptyFolder(Fd folder) throws IOException {
    try (Stream<Path> entries = Files.list(Path.of("/proc/self/fd/" + folder.number()))) {
      return entries.findAny().isEmpty();
    }
  }

  /** A mount in which some file is open for writing stays writable. */
  void makeReadOnly(FilePath path) throws IOException {
    try (Fd mount = openMount(path)) {
      boolean done = setAccess(mount, "ro");
      for (FilePath disk : disksIn(path)) {
        try (Fd inner = open(mount, disk.moved(path, FilePath.ROOT))) {
          done &= setAccess(inner, "ro");
        } catch (Errno e) {
          done = false;
        }
      }
      if (done) {
        tree.setKind(tree.holder(path), Mount.Kind.READ);
      }
    }
  }

  /** The gate first learns each mount, since another run could rename a folder above it. */
  void makeWritable(FilePath path, WriteGate gate) throws IOException {
    try (Fd mount = openMount(path)) {
      if (!showsHostsFile(mount, path)) {
        throw new IOException("it is being moved or replaced");
      }
      gate.noteMount(mount);
      setAccess(mount, "rw");
      tree.setKind(tree.holder(path), Mount.Kind.WRITE);
      for (FilePath disk : disksIn(path)) {
        try (Fd inner = open(mount, disk.moved(path, FilePath.ROOT))) {
          if (showsHostsFile(inner, disk)) {
            gate.noteMount(inner);
            setAccess(inner, "rw");
          }
        } catch (Errno _) {
          // A masked folder lies above it.
        }
      }
    }
  }

  /** The mounts of the user's that came along with a grant. */
  private List<FilePath> disksIn(FilePath path) {
    return MountTable.lines().stream()
        .map(MountTable::point)
        .filter(point -> !point.equals(path) && tree.holder(point).path().equals(path))
        .toList();
  }

  /** EPERM: it is read-only outside too. EINVAL: it is no mount any more. */
  private boolean setAccess(Fd mount, String access) throws IOException {
    try {
      live.ask(List.of(mount), "access", access);
      return true;
    } catch (Errno e) {
      if (!List.of(Errno.EBUSY, Errno.EPERM, Errno.EINVAL).contains(e.number())) {
        throw e;
      }
      return false;
    }
  }

  private Fd openMount(FilePath path) throws IOException {
    Fd known = made.get(path);
    return known == null ? live.open(path) : known.duplicate();
  }

  private Fd open(Fd folder, FilePath path) throws IOException {
    return live.ask(List.of(folder), "open", path, 0).getFirst();
  }

  private static boolean showsHostsFile(Fd inside, FilePath path) throws Errno {
    return Stat.of(path).filter(Stat.of(inside)::isSameFile).isPresent();
  }

  private static String kindOf(Fd mount) throws Errno {
    return Stat.of(mount).isFolder() ? "folder" : "file";
  }

  private void makeMountPoint(FilePath holder, FilePath path, String kind, String target)
      throws IOException {
    try (Fd mount = live.open(holder)) {
      live.ask(List.of(mount), "mount-point", path.relativeTo(holder), kind, target);
    }
  }

  private void forget(FilePath path) {
    live.setCovered(path, Optional.empty());
    for (Map<FilePath, Fd> held : List.of(made, covered)) {
      Optional.ofNullable(held.remove(path)).ifPresent(Fd::close);
    }
  }

  @Override
  public void close() {
    List.copyOf(made.keySet()).forEach(this::forget);
  }
}
