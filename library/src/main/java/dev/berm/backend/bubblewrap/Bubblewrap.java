package dev.berm.backend.bubblewrap;

import dev.berm.backend.Backend;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WriteGate;
import dev.berm.config.PolicyKey;
import dev.berm.core.gateway.Listeners;
import dev.berm.core.linux.EnforcementReport;
import dev.berm.core.linux.Feature;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.NetworkMode;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Set;

/** The default on Linux: namespaces, with Landlock and a seccomp filter inside. */
public final class Bubblewrap implements Backend {
  private final NamespacePrefork prefork = new NamespacePrefork(false, Namespaces::redirect);

  @Override
  public String name() {
    return "bubblewrap";
  }

  @Override
  public List<FilePath> programs(HostEnvironment host, FilePath project) {
    return RequiredProgram.findAll(host, project, "bwrap");
  }

  @Override
  public Set<PolicyKey> options() {
    return Set.of(PolicyKey.GPU);
  }

  @Override
  public boolean needsSocketsMasked() {
    return !Landlock.probe().guardsNamedSockets();
  }

  @Override
  public void getReady(HostEnvironment host) {
    prefork.begin(host);
  }

  @Override
  public WriteControl writeControl(HostEnvironment host) {
    return WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.LAYER;
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    Landlock landlock = Landlock.probe();
    EffectivePolicy policy = spec.policy();
    EnforcementReport found = spec.enforcement();
    FilePath program = RequiredProgram.require(spec, "bwrap", "bubblewrap");
    List<FilePath> devices = Gpu.devices(policy.layers());
    Namespaces space = prefork.take(spec.host(), program);
    Listeners listeners = null;
    try {
      landlock.require(); // after the namespaces, whose failure tells more inside another sandbox
      listeners = Listeners.open(space::socket, space.redirect(), policy.network(), spec.agents());
      found.apply(policy.limits(), space.limiter()::apply);
      Plan plan = spec.plan().get();
      space.mount(plan, spec.overlays(), List.of(), devices).forEach(found::note);
      if (!devices.isEmpty()) {
        found.note(
            "the GPU's driver is within reach, and so are its bugs: "
                + TerminalEscaper.command(devices));
      }
      found.describe(
          "bubblewrap namespaces, Landlock ABI "
              + landlock.abi()
              + ", seccomp filter, no capabilities",
          landlock.abi());
      landlock.report(found);
      listeners
          .warning()
          .ifPresent(text -> {
            found.gap(Feature.TRANSPARENCY, text);
            if (policy.network().mode() != NetworkMode.NONE) {
              found.warn(text);
            }
          });
      return new BubblewrapSandbox(space, landlock, plan, listeners);
    } catch (RuntimeException e) {
      space.close();
      if (listeners != null) {
        listeners.close();
      }
      throw e;
    }
  }
}
