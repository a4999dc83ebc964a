package dev.berm.backend.bubblewrap;

import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Enforcement;
import dev.berm.backend.Landlock;
import dev.berm.backend.Program;
import dev.berm.backend.Protection;
import dev.berm.backend.WriteGate;
import dev.berm.host.Host;
import dev.berm.network.Entrances;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.settings.NetworkMode;
import dev.berm.text.FilePath;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Set;

/** The default on Linux: namespaces, with Landlock and a seccomp filter inside. */
public final class Bubblewrap implements Backend {
  private final HeadStart headStart = new HeadStart(false, Namespaces::redirect);

  @Override
  public String name() {
    return "bubblewrap";
  }

  @Override
  public List<FilePath> programs(Host host, FilePath project) {
    return Program.findAll(host, project, "bwrap");
  }

  @Override
  public Set<Key> options() {
    return Set.of(Key.GPU);
  }

  @Override
  public boolean needsSocketsMasked() {
    return !Landlock.probe().guardsNamedSockets();
  }

  @Override
  public void getReady(Host host) {
    headStart.begin(host);
  }

  @Override
  public WriteControl writeControl(Host host) {
    return WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.LAYER;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    Landlock landlock = Landlock.probe();
    Policy policy = blueprint.policy();
    Enforcement found = blueprint.enforcement();
    FilePath program = Program.require(blueprint, "bwrap", "bubblewrap");
    List<FilePath> devices = Gpu.devices(policy.layers());
    Namespaces space = headStart.take(blueprint.host(), program);
    Entrances entrances = null;
    try {
      landlock.require(); // after the namespaces, whose failure tells more inside another sandbox
      entrances =
          Entrances.open(space::socket, space.redirect(), policy.network(), blueprint.agents());
      found.apply(policy.limits(), space.limiter()::apply);
      Plan plan = blueprint.plan().get();
      space.mount(plan, blueprint.overlays(), List.of(), devices).forEach(found::note);
      if (!devices.isEmpty()) {
        found.note(
            "the GPU's driver is within reach, and so are its bugs: " + Printable.command(devices));
      }
      found.describe(
          "bubblewrap namespaces, Landlock ABI "
              + landlock.abi()
              + ", seccomp filter, no capabilities",
          landlock.abi());
      landlock.report(found);
      entrances
          .warning()
          .ifPresent(text -> {
            found.gap(Protection.TRANSPARENCY, text);
            if (policy.network().mode() != NetworkMode.NONE) {
              found.warn(text);
            }
          });
      return new Enclosure(space, landlock, plan, entrances);
    } catch (RuntimeException e) {
      space.close();
      if (entrances != null) {
        entrances.close();
      }
      throw e;
    }
  }
}
