package dev.berm.backend.bind;

import dev.berm.BermException;
import dev.berm.backend.MountPointCleaner;
import dev.berm.backend.MountPointTracker;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.MountTable;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.EphemeralHome;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A plan's mounts as an engine takes them, and the checks that show whether it applied them. */
public final class BindMounts implements AutoCloseable {
  /**
   * One mount for the engine to make. It is no sealed type, since linking a pattern switch would
   * slow each start.
   *
   * @param source what a recursive bind mount shows, or nothing for a tmpfs
   * @param options a tmpfs's own, with commas between them
   */
  public record Entry(
      Optional<FilePath> source, FilePath target, boolean writable, String options) {
    public static Entry bind(FilePath source, FilePath target, boolean writable) {
      return new Entry(Optional.of(source), target, writable, "");
    }

    /** Whether its mount point must be a folder. */
    public boolean isFolder() {
      return source.isEmpty() || Stat.isFolder(source.get());
    }
  }

  private final GuestLaunch launch;
  private final MountPointTracker tracker = new MountPointTracker();
  private final Map<FilePath, FilePath> madeSources = new HashMap<>();
  private final List<Entry> entries = new ArrayList<>();

  /** The "try" request: pairs of an expectation and a path. The private home comes first. */
  final List<Object> checks = new ArrayList<>(List.of("try"));

  BindMounts(GuestLaunch launch) {
    this.launch = launch;
  }

  /** Each comes after the one that it is in. */
  public List<Entry> entries() {
    return List.copyOf(entries);
  }

  void add(SandboxSpec spec, Plan plan) throws IOException {
    tracker.prepare(plan);
    checks.addAll(
        List.of("write", spec.project().isHosted() ? EphemeralHome.HOME : spec.host().home()));
    bind(FilePath.of(Guest.programMount(spec.host()).source()), Guest.INIT, false);
    for (Mount mount : plan.mounts()) {
      // What vanished since the plan was made needs no mount, and would get a placeholder.
      if (mount.kind().isWritable()
          || (mount.needsMountPoint() && !mount.kind().showsHost())
          || Stat.exists(mount.path())) {
        add(mount, plan);
      }
    }
    // An engine's read-only mounts may leave those beneath them writable.
    for (String line : MountTable.lines()) {
      FilePath point = MountTable.point(line);
      if (plan.mountHolding(point).filter(mount -> mount.kind() == Mount.Kind.READ).isPresent()) {
        checks.addAll(List.of("no-write", point));
      }
    }
  }

  private void add(Mount mount, Plan plan) throws IOException {
    FilePath path = mount.path();
    Optional<FilePath> point = ownMountPoint(mount);
    if (mount.kind() == Mount.Kind.TEMPORARY) {
      String size = mount.source().isEmpty() ? "" : ",size=" + mount.source();
      entries.add(new Entry(Optional.empty(), path, true, "mode=1777" + size));
    } else if (mount.kind() == Mount.Kind.LINK) {
      if (point.isPresent() && !Stat.exists(point.get())) {
        NoFollowDirs.makeLink(point.get(), mount.source());
      }
    } else {
      FilePath source = source(mount);
      if (point.isPresent() && Stat.isFolder(source)) {
        NoFollowFiles.makeFolders(point.get());
      } else if (point.isPresent() && !Stat.exists(point.get())) {
        NoFollowFiles.create(point.get()).close();
      }
      boolean writable = mount.kind().isWritable() && mount.kind() != Mount.Kind.CACHE_OVERLAY;
      bind(source, path, writable);
      if (!writable) {
        checks.addAll(List.of(mount.kind() == Mount.Kind.HIDE ? "no-read" : "no-write", path));
      }
      for (FilePath pin : plan.pins().getOrDefault(path, Collections.emptyNavigableSet())) {
        pin(source.resolve(pin.relativeTo(path)), pin);
      }
    }
  }

  /**
   * Binds a folder onto itself, since a mount point cannot be renamed. An engine would follow a
   * symbolic link.
   */
  private void pin(FilePath source, FilePath path) {
    if (Stat.is(source, Stat.Kind.LINK)) {
      throw new BermException(
          "a container cannot keep the link %s from being replaced, and it leads to a hidden or protected file; put that file in its place, or choose another backend"
              .formatted(path));
    }
    bind(source, path, true);
  }

  /**
   * The mount point on the host, if it is in one of Berm's folders. Berm creates it there, because
   * an engine that runs as root would create it as root.
   */
  private Optional<FilePath> ownMountPoint(Mount mount) throws IOException {
    MountPointCleaner.clear(mount);
    FilePath above = mount.parent().map(Mount::path).orElse(null);
    FilePath top = above == null ? null : madeSources.get(above);
    if (above == null || top == null) {
      return Optional.empty();
    }
    FilePath point = top.resolve(mount.path().relativeTo(above));
    NoFollowFiles.makeFolders(point.parent());
    return Optional.of(point);
  }

  private FilePath source(Mount mount) throws IOException {
    FilePath made = launch.folder().child(Integer.toString(entries.size()));
    return switch (mount.kind()) {
      case READ, WRITE, CACHE_OVERLAY -> mount.path();
      case OWN_FILE -> FilePath.of(mount.source());
      case PRIVATE, EMPTY_DIR -> {
        FilePath own = mount.kind() == Mount.Kind.EMPTY_DIR ? made : FilePath.of(mount.source());
        NoFollowFiles.makeFolders(own);
        madeSources.put(mount.path(), own);
        yield own;
      }
      case EMPTY_FILE ->
          mount.source().isEmpty() ? makeFileOrMask(mount, made) : FilePath.of(mount.source());
      default -> makeFileOrMask(mount, made);
    };
  }

  private static FilePath makeFileOrMask(Mount mount, FilePath made) throws IOException {
    boolean generated = mount.kind() == Mount.Kind.GENERATED;
    if (!generated && Stat.isFolder(mount.path())) {
      NoFollowDirs.makeFolder(made);
    } else {
      NoFollowDirs.makeFile(made, OsText.encode(generated ? mount.source() : ""));
    }
    NoFollowDirs.setMode(
        made, mount.kind() == Mount.Kind.HIDE ? 0 : mount.source().startsWith("#!") ? 0555 : 0444);
    return made;
  }

  void bind(FilePath source, FilePath target, boolean writable) {
    entries.add(Entry.bind(source, target, writable));
  }

  @Override
  public void close() {
    tracker.close();
  }
}
