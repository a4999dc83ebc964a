package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.GateTable;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A container of podman or docker, from an image. The engine makes the mounts, and Berm tries them.
 */
public final class Container implements Backend {
  private record Launch(SandboxSpec blueprint, FilePath program, String image) {}

  private final String engine;

  public Container(String engine) {
    this.engine = engine;
  }

  @Override
  public String name() {
    return engine;
  }

  /** Only a running container shows if it has Landlock. Without, it gets {@link FixedMounts}. */
  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(
        WriteControl.GATE, RequiredProgram.findAll(host, project, engine), true, false, false);
  }

  @Override
  public Map<Feature, String> refusals() {
    Map<Feature, String> refusals = new TreeMap<>(Guest.REFUSALS);
    refusals.put(Feature.REVIEW, "an engine makes no layer that Berm can read");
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
    Launch launch = new Launch(spec, program, image);
    // In a rootless Docker, the user is root inside. Only a trial tells, short of a slow question.
    return attempt(
            launch, plan, CurrentProcess.uid() + ":" + CurrentProcess.gid(), Optional.empty())
        .or(() ->
            engine.equals("docker")
                ? attempt(launch, plan, "0:0", Optional.empty())
                : Optional.empty())
        .orElseThrow(() ->
            new BermException(
                engine
                    + " does not let the container write your files; turn off its remapping of users, or choose another backend"));
  }

  /**
   * Empty if that user does not own the user's files.
   *
   * @param noGate why an earlier container could have no gate
   */
  private Optional<SandboxHandle> attempt(
      Launch launch, Plan plan, String user, Optional<String> noGate) {
    SandboxSpec spec = launch.blueprint;
    Guest guest = new Guest(spec);
    VolumeOptions binds = new VolumeOptions(guest);
    Optional<SandboxHandle> built = Optional.empty();
    Optional<String> cause;
    try {
      GateSocket socket = new GateSocket(guest);
      binds.add(spec, plan);
      binds.bind(socket.folder(), GateSocket.INSIDE, false);
      start(launch, guest, binds, user);
      if (!holds(guest, binds.trials())) {
        return Optional.empty();
      }
      boolean wanted = noGate.isEmpty() && GateTable.inImage(spec.files(), plan).hasGatedRoots();
      cause = wanted ? socket.connect(spec, plan, EngineLimits.landlock(guest)) : Optional.empty();
      if (cause.isEmpty()) {
        noGate.ifPresent(why -> FixedMounts.report(spec.enforcement(), why));
        built = Optional.of(settle(spec, guest, plan, launch.image));
        return built;
      }
    } catch (IOException e) {
      throw new BermException("start " + launch.program, e, "run: berm doctor");
    } finally {
      if (built.isEmpty()) {
        guest.close();
        binds.close();
      }
    }
    return attempt(launch, FixedMounts.of(spec, plan, cause.get()), user, cause);
  }

  private void start(Launch launch, Guest guest, VolumeOptions binds, String user)
      throws IOException {
    List<String> options = options(launch.blueprint, user);
    options.addAll(binds.options());
    options.addAll(List.of(launch.image, "guest"));
    boolean podman = engine.equals("podman");
    guest.runBy(
        new EngineProcess(
            launch.blueprint, launch.program, podman, options, binds, guest.streams()));
    guest.greet(
        engine,
        "Berm pulls no image, so if it is missing, run: " + engine + " pull " + launch.image);
  }

  private List<String> options(SandboxSpec spec, String user) {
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

  private boolean holds(Guest guest, List<Object> trials) {
    ControlChannel.Message result = guest.ask(trials.toArray());
    int failed = result.value();
    if (!result.name().equals("ok") && failed != 1) {
      throw new BermException(
          engine
              + " has left "
              + trials.get(failed + 1)
              + (trials.get(failed).equals("no-read") ? " readable" : " writable")
              + ", against the policy; leave that path out of the grants, or choose another backend");
    }
    return failed == 0;
  }

  private Guest settle(SandboxSpec spec, Guest guest, Plan plan, String image) {
    EnforcementReport found = spec.enforcement();
    Landlock landlock = EngineLimits.examine(spec, guest);
    found.describe(
        "a container of " + image + " with no network, seccomp filter, no capabilities",
        landlock.abi());
    if (!landlock.restrictsNamedSockets()) {
      found.gap(
          Feature.SOCKETS,
          "Unix sockets found in grants at launch are masked, and later ones are not");
    }
    found.note(
        "the system and the tools are the image's, and the host's package caches are not shared");
    found.note(
        "the engine mounts by path, so another sandbox that is changing the project at launch could mislead it");
    Map<String, String> own = guest.variables();
    // A client adds the user's proxies, with their passwords.
    own.keySet().removeIf(name -> name.toLowerCase(Locale.ROOT).endsWith("_proxy"));
    return guest.settle(plan.with(own), landlock, false);
  }
}
