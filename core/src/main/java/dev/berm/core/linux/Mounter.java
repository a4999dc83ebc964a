package dev.berm.core.linux;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.function.Consumer;

/** Has the mount helper build a plan's mounts inside the sandbox. */
public final class Mounter {
  private static final List<String> DEVICES =
      List.of("null", "zero", "full", "random", "urandom", "tty");

  /** These tell of the host's memory, timers and keys, to root alone. */
  public static final List<String> KERNEL_REPORTS =
      List.of(
          "timer_list",
          "slabinfo",
          "vmallocinfo",
          "pagetypeinfo",
          "kpageflags",
          "kpagecount",
          "kpagecgroup",
          "keys");

  private final ControlChannel mountHelper;
  private final MountBatch batch;

  private final Map<FilePath, Overlay> reviewOverlays = new HashMap<>();
  private final Map<FilePath, Overlay> cacheOverlays = new HashMap<>();
  private final List<String> notes = new ArrayList<>();

  Mounter(ControlChannel mountHelper, List<Fd> base) {
    this.mountHelper = mountHelper;
    this.batch = new MountBatch(mountHelper, base);
  }

  /** Returns notes on anything that was done another way than planned. */
  List<String> build(
      Plan plan, List<Overlay> overlays, List<FilePath> shared, List<FilePath> devices) {

    for (Overlay overlay : overlays) {
      (overlay.cache() ? cacheOverlays : reviewOverlays).put(overlay.folder(), overlay);
    }

    // Parents first. Comparator.comparing would make a class that the AOT cache cannot hold.
    overlays.stream()
        .filter(overlay -> !overlay.cache())
        .sorted((a, b) -> a.folder().compareTo(b.folder()))
        .forEach(this::mountReviewOverlay);
    for (Mount mount : plan.mounts()) {
      mount(mount, plan, e -> requireHarmless(e, mount, plan));
    }
    makeReadOnly(plan.mounts(), shared, devices);
    runBatch();
    return notes;
  }

  /** Builds a part of a plan, with copies of some of the sandbox's present mounts in it. */
  void buildPart(Plan part, List<FilePath> copied) {
    for (Mount mount : part.mounts()) {
      Consumer<IOException> failed = e -> requireHarmless(e, mount, part);
      if (copied.contains(mount.path())) {
        batch.add(failed, "bind", mount.path(), 1, mount.path(), "again");
      } else {
        mount(mount, part, failed);
      }
    }
    runBatch();
  }

  /**
   * Throws unless the mount's path is gone: deleted since the plan was made, or by an earlier run
   * in the overlay that this one continues on. Such a path needs no mount.
   */
  public static void requireHarmless(IOException failure, Mount mount, Plan plan) {
    if ((mount.kind() == Mount.Kind.HIDE || mount.kind() == Mount.Kind.EMPTY_FILE)
        && needsNoMask(failure)) {
      return;
    }
    if (mount.kind().isWritable()
        || !isAbsence(failure)
        || (Stat.exists(mount.path()) && !plan.overlayRoots().contains(mount.path()))) {
      throw new BermException(
          "set up " + mount.path() + " for " + mount.rule(),
          failure,
          "check that you can reach it and that nothing is changing it");
    }
  }

  private static boolean isAbsence(IOException failure) {
    return failure instanceof Errno errno && errno.isAbsence();
  }

  private void runBatch() {
    try {
      batch.run();
    } catch (IOException e) {
      throw new BermException("set up the sandbox's files", e, "run: berm doctor");
    }
  }

  private void mountReviewOverlay(Overlay overlay) {
    FilePath folder = overlay.folder();
    try {
      mountHelper.ask(List.of(), "review-overlay", folder, overlay.upper(), overlay.work());
    } catch (IOException e) {
      throw new BermException(
          "put " + folder + " under a copy-on-write layer",
          e,
          "that needs a folder with no mount inside it, and XDG_STATE_HOME on a local file system such as ext4, XFS or Btrfs");
    }
  }

  private void mount(Mount mount, Plan plan, Consumer<IOException> failed) {
    FilePath path = mount.path();
    int create = mount.needsMountPoint() ? 1 : 0;
    switch (mount.kind()) {
      case READ -> batch.add(failed, "bind", path, create, path, "ro");
      case WRITE -> bindPinned(path, create, plan, failed);

      case CACHE_OVERLAY -> mountCacheOverlay(mount, create, failed);
      case PRIVATE -> {
        boolean overlaid = reviewOverlays.containsKey(FilePath.of(mount.source()));
        batch.add(failed, "bind", path, create, mount.source(), overlaid ? "held" : "rw");
      }
      case TEMPORARY -> {
        Object size = plan.tmpfsBytes().isPresent() ? plan.tmpfsBytes().getAsLong() : "50%";
        String mode = path.equals(Plan.EPHEMERAL_HOME) ? "755" : "1777";
        batch.add(
            failed, "tmpfs", path, create, mode, mount.source().isEmpty() ? size : mount.source());
      }
      case EMPTY_DIR -> batch.add(failed, "tmpfs", path, create, "755", "1m");
      case GENERATED -> batch.add(failed, "file", path, create, path.name(), mount.source());
      case OWN_FILE, SOCKET -> batch.add(failed, "bind", path, create, mount.source(), "ro");
      case LINK -> batch.add(failed, "link", path, create, mount.source());
      case HIDE -> batch.add(failed, "mask", path, create, "denied");
      case EMPTY_FILE -> {
        if (mount.source().isEmpty()) {
          batch.add(failed, "mask", path, create, blankFor(path));
        } else {
          batch.add(failed, "bind", path, create, mount.source(), "ro");
        }
      }
    }
  }

  /**
   * The kernel refuses to rename or remove anything that is a mount point in this namespace, even
   * one that is covered up. So the pins go on a first copy and a second copy covers them. Binding
   * each folder onto itself would do too, but moving files in and out would then fail with EXDEV.
   */
  private void bindPinned(FilePath path, int create, Plan plan, Consumer<IOException> failed) {
    boolean overlaid = plan.overlayRoots().contains(path);
    NavigableSet<FilePath> pins = plan.pins().getOrDefault(path, Collections.emptyNavigableSet());
    batch.add(failed, "bind", path, create, path, overlaid ? "held" : "rw");
    if (!pins.isEmpty()) {
      Consumer<IOException> unpinned =
          e -> {
            if (!overlaid || !isAbsence(e)) {
              failed.accept(e);
            }
          };
      for (FilePath pin : pins.descendingSet()) {
        batch.add(unpinned, "mask", pin, 0, "denied");
      }
      // The first copy has no masks, and must not show if a live grant moves the second one away.
      batch.add(failed, "mask", path, 0, "denied");
      batch.add(failed, "bind", path, 0, path, overlaid ? "held" : "rw");
    }
  }

  private void mountCacheOverlay(Mount mount, int create, Consumer<IOException> failed) {
    FilePath path = mount.path();
    runBatch();
    Overlay layer = requireNonNull(cacheOverlays.get(path), "an overlay for each cache");
    try {
      mountHelper.ask(List.of(), "overlay", path, create, path, layer.upper(), layer.work());
    } catch (Errno e) {
      boolean tools = mount.rule().equals(FileRule.INSTALLATION.rule());
      String result = tools ? " is read-only" : " starts empty";
      notes.add(
          path + result + ", because no overlay can be mounted on it here: " + e.getMessage());
      batch.add(failed, "bind", path, create, tools ? path : layer.upper(), tools ? "ro" : "rw");
    } catch (IOException e) {
      failed.accept(e);
    }
  }

  private void makeReadOnly(List<Mount> mounts, List<FilePath> shared, List<FilePath> devices) {
    Consumer<IOException> failed =
        e -> {
          throw new BermException("make the sandbox's root read-only", e, "run: berm doctor");
        };
    for (FilePath device : devices) {
      batch.add(failed, "bind", device, 1, device, "device");
    }
    for (Mount mount : mounts) {
      if (mount.kind() == Mount.Kind.EMPTY_DIR) {
        batch.add(failed, "remount-ro", mount.path(), 0);
      }
    }
    // After the remounts above, or these copies of the empty folders would be writable.
    for (FilePath path : shared) {
      batch.add(failed, "bind", Namespaces.SHARED.toString() + path, 1, path, "again");
    }
    // Even with no capabilities, root owns the host's device nodes and the files in /proc.
    if (CurrentProcess.uid() == 0) {
      for (String device : DEVICES) {
        batch.add(failed, "remount-ro", "/dev/" + device, 0);
      }
      for (String name : KERNEL_REPORTS) {
        if (Stat.exists(FilePath.of("/proc").child(name))) {
          batch.add(failed, "mask", "/proc/" + name, 0, "denied");
        }
      }
      batch.add(failed, "remount-ro", "/proc", 0);
    }
    batch.add(failed, "remount-ro", "/dev", 0);
    batch.add(failed, "remount-ro", "/", 0);
  }

  /** Root can list another user's private folder, but a sandbox, without capabilities, cannot. */
  public static boolean needsNoMask(IOException failure) {
    return CurrentProcess.uid() == 0
        && failure instanceof Errno errno
        && errno.number() == Errno.EACCES;
  }

  /** The name in /.berm of the empty file that masks a path. Each has its own, for inotify. */
  public static String blankFor(FilePath path) {
    return "empty-".concat(Integer.toHexString(path.hashCode()));
  }
}
