package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindContainer;
import dev.berm.backend.bind.BindEngine;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A podman or docker container. */
public final class Container implements Backend {

  private final String engine;

  public Container(String engine) {
    this.engine = engine;
  }

  @Override
  public String name() {
    return engine;
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return BindContainer.capabilities(RequiredProgram.findAll(host, project, engine));
  }

  @Override
  public Map<Feature, String> refusals() {
    Map<Feature, String> refusals = BindContainer.refusals();
    refusals.put(Feature.IO, "Berm cannot check an engine's limit on disk speed");
    return refusals;
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.IMAGE, BackendOption.Name.RUNTIME);
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    if (!System.getProperty("os.name").equals("Linux")) {
      throw new BermException(
          "the " + engine + " backend needs a Linux host; choose another backend");
    }
    FilePath program =
        RequiredProgram.require(spec, engine, engine.equals("docker") ? "docker.io" : engine);
    String image = Image.of(spec);

    Plan plan = GuestMounts.of(spec, spec.plan(), false, Set.of("nsswitch.conf"));

    // Rootless Docker maps the user to uid 0. Asking the engine is slow, so try the user's uid, and
    // retry as 0 if the private home is not writable.
    String user = CurrentProcess.uid() + ":" + CurrentProcess.gid();
    Optional<SandboxHandle> built =
        BindContainer.build(spec, plan, new Attempt(engine, spec, program, image, user));
    if (built.isEmpty() && engine.equals("docker")) {
      built = BindContainer.build(spec, plan, new Attempt(engine, spec, program, image, "0:0"));
    }
    if (built.isEmpty()) {
      throw new BermException(
          engine
              + " does not let the container write your files; turn off its remapping of users, or choose another backend");
    }
    return built.get();
  }

  private static List<String> options(String engine, SandboxSpec spec, String user) {
    List<String> options = new ArrayList<>(List.of("--user=" + user));
    if (engine.equals("podman") && CurrentProcess.uid() != 0) {
      options.add("--userns=keep-id");
    }
    options.add("--hostname=" + HostEnvironment.machineName());
    spec.option(BackendOption.Name.RUNTIME)
        .ifPresent(runtime -> {
          String value = runtime.value();
          boolean safe =
              value.startsWith("/")
                  ? !EngineProcess.isChangeable(spec, value)
                  : value.matches("\\w[\\w.-]*");
          if (!safe) {
            throw runtime.fault(
                "name a runtime such as kata, or give a full path that the sandbox cannot write");
          }
          options.add("--runtime=" + value);
        });
    options.addAll(EngineLimits.options(spec.limits()));
    return options;
  }

  /** One container, whose user is UID:GID. */
  private record Attempt(String name, SandboxSpec spec, FilePath program, String image, String user)
      implements BindEngine {
    @Override
    public Guest start(GuestLaunch launch, BindMounts mounts) throws IOException {
      List<String> options = options(name, spec, user);
      mounts.entries().forEach(entry -> options.add(VolumeOptions.of(entry)));
      options.addAll(List.of(image, "guest"));
      launch.setEngine(
          new EngineProcess(
              spec, program, name.equals("podman"), options, mounts, launch.streams()));
      return launch.awaitInit(
          name, "Berm pulls no image, so if it is missing, run: " + name + " pull " + image);
    }

    @Override
    public SandboxHandle toSandbox(Guest guest, Plan plan, Landlock landlock) {
      EnforcementReport report = spec.enforcement();
      report.describe(
          "a container of " + image + " with no network, seccomp filter, no capabilities",
          landlock.abi());
      report.note(
          "the system and the tools are the image's, and the host's package caches are not shared");
      return EngineLimits.toSandbox(guest, plan.with(guest.variables()), landlock);
    }
  }
}
