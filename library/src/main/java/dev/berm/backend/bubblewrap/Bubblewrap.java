package dev.berm.backend.bubblewrap;

import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WriteGate;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.backend.engine.ContainerEngine;
import dev.berm.backend.engine.EnginePrerequisites;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.NetworkMode;
import dev.berm.network.Listeners;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The default on Linux: namespaces, with Landlock and a seccomp filter inside. */
public final class Bubblewrap implements Backend {
  private final NamespacePrefork prefork = new NamespacePrefork(false, Namespaces::redirect);

  @Override
  public String name() {
    return "bubblewrap";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(
        WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.OVERLAY,
        RequiredProgram.findAll(host, project, "bwrap"),
        !Landlock.probe().restrictsNamedSockets(),
        true,
        false);
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.GPU, BackendOption.Name.ROOTFS);
  }

  @Override
  public void prefork(HostEnvironment host, boolean containers) {
    prefork.begin(host, containers);
  }

  /** Takes the namespaces that the launcher has started, as its property names them. */
  public void inheritPrefork(String property) {
    prefork.inherit(property);
  }

  public void discardPrefork() {
    prefork.discard();
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    Landlock landlock = Landlock.probe();

    EnforcementReport report = spec.enforcement();
    FilePath program = RequiredProgram.require(spec, "bwrap", "bubblewrap");
    List<FilePath> devices = Gpu.devices(spec);
    BackendOption containers = spec.options().get(BackendOption.Name.CONTAINERS);
    if (containers != null && spec.option(BackendOption.Name.ROOTFS).isPresent()) {
      throw containers.fault(
          "the engine is your machine's podman, which --rootfs takes away; leave one of them out");
    }
    EnginePrerequisites needs = containers == null ? null : EnginePrerequisites.require(spec);
    List<String> outer = needs == null ? List.of() : needs.ids().withIds(spec.host().init());
    Namespaces space = prefork.take(spec.host(), program, outer);
    ContainerEngine engine = null;
    Listeners listeners = null;
    try {
      landlock.require(); // after the namespaces, whose error explains a nested sandbox better
      CgroupLimiter limiter = CgroupLimiter.start(spec, spec.limits(), space);
      listeners = Listeners.open(space::socket, space.redirect(), spec.network(), spec.agents());
      engine = needs == null ? null : new ContainerEngine(spec, needs, space, limiter);
      Plan plan = engine == null ? spec.plan() : engine.addTo(spec.plan(), listeners);
      BubblewrapSandbox sandbox =
          new BubblewrapSandbox(
              spec, space, listeners, plan, List.of(), devices, !spec.project().isHosted());
      if (engine != null) {
        sandbox.adopt(engine);
      }
      report.apply(spec.limits(), limiter::apply); // last, so that systemd works meanwhile
      if (!devices.isEmpty()) {
        report.note(
            "the GPU's driver is within reach, and so are its bugs: "
                + TerminalEscaper.command(devices));
      }
      report.describe(
          "bubblewrap namespaces, Landlock ABI "
              + landlock.abi()
              + ", seccomp filter, no capabilities",
          landlock.abi());
      List<String> gaps = landlock.gaps();
      if (!landlock.restrictsNamedSockets()) {
        report.gap(Feature.SOCKETS, gaps.removeFirst());
      }
      gaps.forEach(report::note);
      if (landlock.forbidsReparenting()
          && spec.plan().overlayRoots().control() != WriteControl.GATE) {
        report.warn(
            "renaming or linking a file into another folder will fail, because this kernel has Landlock ABI 1 and the write gate cannot run here; use Linux 5.19 or later, such as Ubuntu's linux-generic-hwe-22.04");
      }
      Optional<String> warning = listeners.warning();
      warning.ifPresent(text -> report.gap(Feature.TRANSPARENCY, text));
      if (spec.network().mode() != NetworkMode.NONE) {
        warning.ifPresent(report::inform);
      }
      return sandbox;
    } catch (RuntimeException e) {
      if (engine != null) {
        engine.close();
      }
      space.close();
      if (listeners != null) {
        listeners.close();
      }
      throw e;
    }
  }
}
