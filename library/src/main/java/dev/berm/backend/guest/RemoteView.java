package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.audit.RefusalFile;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.MountBatch;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Mounts a plan in a remote sandbox, from the copy of its files. mounts.h has the steps. */
final class RemoteView {
  private static final FilePath REQUEST_PROGRAM = FilePath.of("/.berm/path/berm");

  private final Plan plan;
  private final RemoteConnection.Login login;
  private final FilePath copy;
  private final MountBatch batch;
  private final ControlChannel init;

  /** The copy has the content of each mount, beneath the mount's own path. */
  RemoteView(ControlChannel init, Plan plan, RemoteConnection.Login login, FilePath copy) {
    this.init = init;
    this.plan = plan;
    this.login = login;
    this.copy = copy;
    this.batch = new MountBatch(init, List.of());
  }

  /** Whether a mount's content is copied. berm-guest is berm-request too. */
  static boolean isCopied(Mount mount) {
    return !mount.path().equals(REQUEST_PROGRAM) && !mount.path().equals(RefusalFile.INSIDE);
  }

  /** The rules tell what to hide in the remote's system. */
  void build(FileRules rules) throws IOException {
    // A home can be among the system's folders, as in /usr/home.
    for (FilePath own : List.of(login.folder(), login.home())) {
      if (!own.isRoot()) {
        maskIfPresent(own, "denied");
      }
    }
    // Not by the plan, which has no mount for a path that only the remote has.
    for (FilePath path : rules.paths()) {
      if (GuestMounts.isSystem(path) && rules.hasDenialAt(path)) {
        switch (rules.effectiveRule(path).effect()) {
          case HIDE -> maskIfPresent(path, "denied");
          case HIDE_AS_EMPTY -> maskIfPresent(path, Mounter.blankFor(path));
          default -> {}
        }
      }
    }
    plan.mounts().forEach(this::mount);
    makeReadOnly();
    batch.run();
    init.ask(List.of(), "end-mounts");
  }

  private void maskIfPresent(FilePath path, String mask) {
    batch.add(e -> fail(path, e), "mask-if-present", path, 0, mask);
  }

  private void mount(Mount mount) {
    FilePath path = mount.path();
    int create = mount.needsMountPoint() ? 1 : 0;
    // This machine's system may have a folder for settings that the remote's lacks.
    Consumer<IOException> failed =
        mount.kind() == Mount.Kind.GENERATED && GuestMounts.isSystem(path)
            ? unlessAbsent(path)
            : e -> Mounter.requireHarmless(e, mount, plan);
    if (path.equals(REQUEST_PROGRAM)) {
      batch.add(failed, "bind", path, create, login.guest(), "ro");
    } else if (path.equals(RefusalFile.INSIDE)) {
      batch.add(failed, "file", path, create, path.name(), "");
    } else if (mount.kind() == Mount.Kind.TEMPORARY) {
      Object size = plan.tmpfsBytes().isPresent() ? plan.tmpfsBytes().getAsLong() : "50%";
      batch.add(
          failed, "tmpfs", path, create, "1777", mount.source().isEmpty() ? size : mount.source());
    } else if (mount.kind().isWritable()) {
      bindPinned(mount, create, failed);
    } else if (mount.kind() != Mount.Kind.LINK) { // a link is in the copy of its parent
      batch.add(failed, "bind", path, create, source(path), "ro");
    }
  }

  private FilePath source(FilePath path) {
    return path.moved(FilePath.ROOT, copy);
  }

  /**
   * Pins as {@link Mounter} does, and also each folder above an inner mount. The copy is one tree,
   * so renaming ~/src in the private home would take the project's files away from their path.
   */
  private void bindPinned(Mount mount, int create, Consumer<IOException> failed) {
    FilePath path = mount.path();
    NavigableSet<FilePath> pins =
        new TreeSet<>(plan.pins().getOrDefault(path, Collections.emptyNavigableSet()));
    for (Mount inner : plan.mounts()) {
      if (inner.kind() != Mount.Kind.LINK
          && inner.parent().filter(above -> above.path().equals(path)).isPresent()) {
        for (FilePath at = inner.path().parent();
            at.within(path) && !at.equals(path);
            at = at.parent()) {
          pins.add(at);
        }
      }
    }
    batch.add(failed, "bind", path, create, source(path), "rw");
    if (!pins.isEmpty()) {
      pins.descendingSet().forEach(pin -> maskIfPresent(pin, "denied"));
      batch.add(failed, "bind", path, 0, source(path), "rw");
    }
  }

  private void makeReadOnly() {
    Consumer<IOException> failed = e -> fail(FilePath.ROOT, e);
    if (login.root()) { // even with no capabilities, root owns the files in /proc
      Mounter.KERNEL_REPORTS.forEach(name -> maskIfPresent(FilePath.of("/proc/" + name), "denied"));
      batch.add(failed, "remount-ro", "/proc", 0);
    }
    batch.add(failed, "remount-ro", "/", 0);
  }

  private static Consumer<IOException> unlessAbsent(FilePath path) {
    return e -> {
      if (!(e instanceof Errno errno && errno.isAbsence())) {
        fail(path, e);
      }
    };
  }

  private static void fail(FilePath path, IOException cause) {
    throw new BermException("set up " + path + " on the remote machine", cause, RemoteGuest.NEEDS);
  }
}
