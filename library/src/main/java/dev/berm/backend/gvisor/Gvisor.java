package dev.berm.backend.gvisor;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bubblewrap.BubblewrapSandbox;
import dev.berm.backend.bubblewrap.NamespacePrefork;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestEngine;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * gVisor's own kernel, on the mounts that the default backend would build. So the host's kernel
 * still enforces the file rules, and no image is needed.
 */
public final class Gvisor implements Backend {
  private static final FilePath STAT = FilePath.of("/.berm/libstat.so");

  private final NamespacePrefork prefork = new NamespacePrefork(false);

  @Override
  public String name() {
    return "gvisor";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(
        WriteControl.OVERLAY,
        RequiredProgram.findAll(host, project, "bwrap", "runsc"),
        false,
        true,
        false);
  }

  @Override
  public Map<Feature, String> refusals() {
    Map<Feature, String> refusals = new TreeMap<>(Guest.REFUSALS);
    refusals.put(Feature.CONTAINERS, "rootless podman does not run on gVisor's kernel");
    return refusals;
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.ROOTFS);
  }

  @Override
  public void prefork(HostEnvironment host, boolean containers) {
    prefork.begin(host);
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    FilePath runsc = RequiredProgram.require(spec, "runsc", "runsc");
    FilePath bubblewrap = RequiredProgram.require(spec, "bwrap", "bubblewrap");
    try (GuestLaunch launch = new GuestLaunch(spec)) {
      FilePath folder = launch.folder();
      FilePath library = spec.host().program().getFirst().child(STAT.name());
      Mount shim = Mount.own(Mount.Kind.OWN_FILE, STAT, library, "ls works under an old gVisor");
      Plan plan = spec.plan().plus(List.of(shim), Map.of());
      Plan view = plan.plus(List.of(Guest.programMount(spec.host())), Map.of());
      Namespaces space = prefork.take(spec.host(), bubblewrap);
      launch.setEngine(
          new Runsc(
              space,
              new BubblewrapSandbox(
                  spec, space, launch.listeners(), view, List.of(), List.of(), false)));
      return start(spec, launch, space, plan, runsc, folder);
    } catch (IOException e) {
      throw new BermException("start " + runsc, e, "run: berm doctor");
    }
  }

  private static SandboxHandle start(
      SandboxSpec spec,
      GuestLaunch launch,
      Namespaces space,
      Plan plan,
      FilePath runsc,
      FilePath folder)
      throws IOException {
    EnforcementReport report = spec.enforcement();
    // The host's pids controller would count gVisor's own threads, and not the guest's processes.
    List<Limit> limits = new ArrayList<>(spec.limits());
    limits.removeIf(limit -> limit.kind() == Limit.Kind.PIDS);
    CgroupLimiter limiter = CgroupLimiter.start(spec, limits, space);
    Map<Limit.Kind, AppliedLimit> byHost = new TreeMap<>();
    for (Limit limit : limits) {
      limiter.exact(limit).ifPresent(applied -> byHost.put(limit.kind(), applied));
    }

    FilePath root = folder.child("root");
    NoFollowDirs.makeFolder(root);
    byte[] config = OsText.encode(Json.write(Bundle.of(plan, root)));
    NoFollowDirs.makeFile(folder.child("config.json"), config);
    startRunsc(launch, space, runsc, folder, root);

    Guest guest =
        launch.awaitInit(
            "runsc", "check that it works with: runsc --rootless --network=none do true");
    guest.expectGvisor();
    report.describe("gVisor's kernel on bubblewrap's mounts, seccomp filter, no capabilities", 0);
    report.gap(
        Feature.REVIEW,
        "under review, renaming a folder that existed at launch fails with EXDEV; mv copies it");
    if (byHost.containsKey(Limit.Kind.IO) && !plan.overlayRoots().roots().isEmpty()) {
      report.gap(Feature.IO, "a layer ignores fsync, so writes to the project may not be slowed");
    }
    if (!guest.ask("try-stat").name().equals("ok")) {
      report.note(
          "this gVisor is old: ls needs LD_PRELOAD, and ending one command of a live sandbox misses what has left its session");
      plan = plan.with(Map.of("LD_PRELOAD", STAT.toString()));
    }
    return guest.toSandbox(
        plan, new Landlock(0), limit -> Optional.ofNullable(byHost.get(limit.kind())));
  }

  private static void startRunsc(
      GuestLaunch launch, Namespaces space, FilePath runsc, FilePath folder, FilePath root)
      throws IOException {
    List<Fd> fds = new ArrayList<>(launch.streams());
    fds.addAll(space.cgroups().procsFiles());
    List<Object> request = new ArrayList<>(List.of("launch", root, runsc));
    request.addAll(List.of("--rootless", "--network=none", "--ignore-cgroups"));
    request.addAll(
        List.of("--root=" + folder.child("state"), "run", "--bundle", folder, folder.name()));
    space.mountHelper().ask(fds, request.toArray());
  }

  /** runsc is a child of the mount helper, which kills it. */
  private record Runsc(Namespaces space, BubblewrapSandbox view) implements GuestEngine {
    @Override
    public void stop(boolean clean) {
      space.init().hangUp(); // that init only kept the mount namespace alive
      space.endLaunched();
    }

    @Override
    public Optional<LiveMounts> liveMounts() {
      return Optional.of(space.liveMounts());
    }

    @Override
    public Set<Limit.Kind> reached() {
      return space.cgroups().reached();
    }

    @Override
    public void close() {
      view.close();
    }
  }
}
