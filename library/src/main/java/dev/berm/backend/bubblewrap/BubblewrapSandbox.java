package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.BackendOption;
import dev.berm.backend.GateTable;
import dev.berm.backend.LiveView;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.backend.engine.ContainerEngine;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.network.SocketPlacement;
import dev.berm.os.Diagnostics;
import dev.berm.os.OpenFiles;
import dev.berm.os.Tty;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Namespaces in which a plan is mounted. gVisor and QEMU run inside one too. */
public final class BubblewrapSandbox implements SandboxHandle {
  private final Landlock landlock = Landlock.probe();
  private final SyscallInterceptor interceptor = new SyscallInterceptor();
  private final MountSources sources = new MountSources();
  private final SandboxSpec spec;
  private final Namespaces space;
  private final Listeners listeners;
  private final Plan plan;
  private final boolean servesGuest;
  private final boolean takesLiveGrants;
  private @Nullable LiveView liveView;
  private @Nullable ContainerEngine engine;

  /** A table with no gated root. Whether it needs a gate depends on the command's streams. */
  private Optional<GateTable> ungated = Optional.empty();

  /**
   * Mounts the plan. This owns the namespaces, and closes them if it fails.
   *
   * @param shared paths to show again under {@link Namespaces#SHARED}, for a guest's file server
   * @param devices the host's devices that the sandbox may use
   * @param takesLiveGrants whether commands run in these namespaces, for a user who can grant more
   */
  public BubblewrapSandbox(
      SandboxSpec spec,
      Namespaces space,
      Listeners listeners,
      Plan plan,
      List<FilePath> shared,
      List<FilePath> devices,
      boolean takesLiveGrants) {
    this.spec = spec;
    this.takesLiveGrants = takesLiveGrants;
    this.space = space;
    this.plan = plan;
    this.listeners = listeners;
    this.servesGuest = !shared.isEmpty();
    try {
      intercept(
          spec.project().isHosted() && !servesGuest && LayerMounts.prepare(spec, plan, space));
      overlayRootFolder();
      List<Overlay> overlays = sources.prepare(plan, spec.overlays());
      space.mount(plan, overlays, shared, devices).forEach(spec.enforcement()::note);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private void overlayRootFolder() {
    BackendOption root = spec.options().get(BackendOption.Name.ROOTFS);
    if (root == null) {
      return;
    }
    try {
      space.mountHelper().ask(List.of(), "root-overlay", root.value());
    } catch (IOException e) {
      throw new BermException(
          "use " + root.value() + " as the system",
          e,
          "that needs overlayfs, and a folder that you can read with no mount inside it; see: findmnt -l");
    }
  }

  /** Takes the engine whose mounts are in the plan, and will close it. */
  void adopt(ContainerEngine containers) {
    engine = containers;
  }

  private void intercept(boolean hasLayers) {
    OverlayRoots roots = plan.overlayRoots();
    if (roots.control() == WriteControl.GATE) {
      GateTable table =
          takesLiveGrants
              ? GateTable.forLiveGrants(spec.files(), plan, List.of())
              : new GateTable(spec.files(), plan, true);
      if (table.hasGatedRoots()) {
        useGate(table);
      } else if (!spec.project().isHosted() || landlock.forbidsReparenting()) {
        ungated = Optional.of(table);
      }
      if (hasLayers || !roots.roots().isEmpty()) {
        OverlayRenameHandler renames =
            new OverlayRenameHandler(space.init(), space.cgroups(), interceptor);
        interceptor.add(renames);
        if (hasLayers) {
          OverlayLinkHandler.addTo(interceptor, renames, space);
        }
      }
    }
    if (spec.deniesCommands()) {
      interceptor.expect("execve", "execveat");
    }
  }

  private void useGate(GateTable table) {
    WriteGate gate = new WriteGate(spec.project(), table, landlock, Optional.empty());
    if (servesGuest) {
      gate.expectFileServer(Namespaces.SHARED);
    }
    interceptor.use(gate);
  }

  @Override
  public Plan plan() {
    return plan;
  }

  @Override
  public Listeners listeners() {
    return listeners;
  }

  @Override
  public ControlChannel init() {
    return space.init();
  }

  @Override
  public SyscallInterceptor interceptor() {
    return interceptor;
  }

  @Override
  public void confine(List<Fd> streams, boolean separateCommands) {
    if (ungated.isPresent()) {
      GateTable table = ungated.get();
      // Such a gate never asks the supervisor. Root needs one because it owns the host's devices.
      if (table.makesCalls()
          || landlock.forbidsReparenting()
          || mayBeFiles(streams)
          || CurrentProcess.uid() == 0) {
        useGate(table);
      }
    }
    space.confine(landlock, streams, gate().flatMap(WriteGate::savedVersions), roomForLiveGrants());
    interceptor.prepare(space.init());
    if (separateCommands || engine != null) { // the engine's file server is a second command
      landlock.addSeparationRules(space.init());
    }
  }

  @Override
  public void serveContainers(
      RunningSandbox sandbox, Plan built, AuditLog log, Diagnostics diagnostics) {
    if (engine != null) {
      engine.serve(sandbox, built, log, diagnostics);
    }
  }

  /**
   * A Landlock domain cannot be widened later, so it covers the sandbox's root folder, which has
   * only what Berm mounts. Commands lack the right to write there, by the gate's own ruleset.
   */
  private List<Mount> roomForLiveGrants() {
    boolean gated =
        plan.overlayRoots().roots().isEmpty() && gate().isPresent() && ungated.isEmpty();
    Mount.Kind kind = gated ? Mount.Kind.WRITE : Mount.Kind.READ;
    return takesLiveGrants ? List.of(Mount.own(kind, FilePath.ROOT, "", "")) : List.of();
  }

  /**
   * Only a gate keeps the command from changing the mode of a file behind a stream. A live
   * sandbox's streams are not known yet.
   */
  private static boolean mayBeFiles(List<Fd> streams) {
    for (Fd stream : streams) {
      if (!Tty.isTerminal(stream) && OpenFiles.hasPath(stream) && !isOthersDevice(stream)) {
        return true;
      }
    }
    return streams.isEmpty();
  }

  @Override
  public Optional<LiveMounts> liveMounts() {
    return Optional.of(space.liveMounts());
  }

  @Override
  public Optional<SocketPlacement> socketPlacement() {
    return Optional.of(new SocketMounts(plan, space.liveMounts()));
  }

  @Override
  public synchronized Optional<LiveView> liveView() {
    if (takesLiveGrants && liveView == null) {
      liveView = new LiveView(plan, space.liveMounts(), sources.mountPoints);
    }
    return Optional.ofNullable(liveView);
  }

  @Override
  public Optional<FilePath> unifiedCgroup() {
    return space.cgroups().unified();
  }

  @Override
  public List<Fd> cgroups() {
    return space.cgroups().procsFiles();
  }

  @Override
  public Set<Limit.Kind> reached() {
    return space.cgroups().reached();
  }

  @Override
  public void awaitEmpty() {
    space.awaitEmpty();
  }

  @Override
  public void close() {
    synchronized (this) {
      if (liveView != null) {
        liveView.close();
      }
    }
    if (engine != null) {
      engine.close();
    }
    space.close();
    gate().ifPresent(WriteGate::close);
    sources.close();
  }

  private static boolean isOthersDevice(Fd stream) {
    try {
      Stat stat = Stat.of(stream);
      return stat.kind() == Stat.Kind.DEVICE && stat.owner() != CurrentProcess.uid();
    } catch (Errno e) {
      return false;
    }
  }
}
