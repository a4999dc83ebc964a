package dev.berm.backend.system;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindContainer;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.os.RootThread;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Sudo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A container of systemd-nspawn or LXC for each run, whose system is a folder or the files of a
 * lasting container. Only the engine runs as root.
 */
public record SystemBackend(SystemEngine engine) implements Backend {
  /** For the start-up cache, whose training may not run anything as root. */
  public static void preload() {
    BindContainer.preload();
    for (Class<?> type :
        List.of(
            SystemContainer.class,
            EngineScript.class,
            RootLayers.class,
            RootThread.class,
            Sudo.class)) {
      var _ = type.getNestMembers(); // loads them
    }
  }

  @Override
  public String name() {
    return engine.name();
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return BindContainer.capabilities(
        RequiredProgram.findAll(host, project, engine.programs().toArray(String[]::new)));
  }

  @Override
  public Map<Feature, String> refusals() {
    return BindContainer.refusals();
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.ROOTFS, BackendOption.Name.TARGET);
  }

  @Override
  public boolean needsRoot() {
    return true;
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    if (Darwin.HERE) {
      throw new BermException(
          "the " + name() + " backend needs a Linux host; choose another backend");
    }
    FilePath program =
        RequiredProgram.require(spec, engine.programs().getFirst(), engine.inPackage());
    String remedy = "run it as yourself with: sudo -E berm run --backend " + name() + " ...";
    if (!RootThread.isPossible()) {
      throw new BermException(
          "%s needs root, though Berm and the commands keep your ids; %s"
              .formatted(program.name(), remedy));
    }
    // The backend is from a policy file, which Berm has read too late to give up root.
    if (Sudo.hasCaller(spec.host()) && !Sudo.isOwner(0, spec.project().root())) {
      throw new BermException(
          "%s is not root's, and under sudo Berm acts as you only if the command line names the backend; %s"
              .formatted(spec.project().root(), remedy));
    }
    FilePath system = system(spec);
    Plan plan = GuestMounts.of(spec, spec.plan(), false, Set.of());
    if (spec.option(BackendOption.Name.ROOTFS).isPresent()) {
      plan = plan.plus(replacedFiles(spec.plan(), plan, system), Map.of());
    }
    return BindContainer.build(spec, plan, new SystemContainer(spec, engine, program, system))
        .orElseThrow(() ->
            new BermException(
                "%s does not let the container write your private home in %s; check who owns that"
                    .formatted(program.name(), spec.project().state())));
  }

  /** Berm's versions of the folder's certificate stores, which a guest's plan leaves out. */
  private static List<Mount> replacedFiles(Plan whole, Plan guests, FilePath system) {
    List<Mount> files = new ArrayList<>();
    for (Mount mount : whole.mounts()) {
      if (mount.kind() == Mount.Kind.OWN_FILE
          && !FilePath.of(mount.source()).within(system)
          && guests.mountHolding(mount.path()).isEmpty()) {
        files.add(mount);
      }
    }
    return files;
  }

  private FilePath system(SandboxSpec spec) {
    Optional<BackendOption> folder = spec.option(BackendOption.Name.ROOTFS);
    BackendOption target = spec.options().get(BackendOption.Name.TARGET);
    if (target == null) {
      String problem =
          "the " + name() + " backend needs a system; add --rootfs DIR or --target NAME";
      return FilePath.of(folder.orElseThrow(() -> new BermException(problem)).value());
    }
    if (folder.isPresent()) {
      throw target.fault(folder.get().origin() + " names a system too; leave one of them out");
    }
    if (!target.value().matches("\\w[\\w.-]*")) {
      throw target.fault("write the name of a container; a folder goes after --rootfs");
    }
    try {
      return RootThread.call(
          () -> requireApart(spec, target, ResolvedPath.real(engine.findContainer(spec, target))));
    } catch (IOException e) {
      throw new BermException(
          "find the container " + target.value(), e, "name its folder with --rootfs");
    }
  }

  /**
   * The file policy checks this for --rootfs, but cannot look into the folders of root's engine.
   */
  private static FilePath requireApart(SandboxSpec spec, BackendOption target, FilePath system) {
    FileRules rules = spec.files().rules();
    Stat root = Stat.of(FilePath.ROOT).orElseThrow();
    if (system.containsAny(rules.paths())
        || rules.isInWritableGrant(system)
        || Stat.of(system).filter(root::isSameFile).isPresent()) {
      throw target.fault(
          "its root folder %s overlaps your own files or grants; choose a container that has a system of its own"
              .formatted(system));
    }
    return system;
  }
}
