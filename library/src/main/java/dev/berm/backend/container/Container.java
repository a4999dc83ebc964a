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
import dev.berm.backend.guest.GuestLaunch;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** A podman or docker container. The engine makes the mounts, and Berm checks them inside. */
public final class Container implements Backend {
  private record Request(SandboxSpec spec, FilePath program, String image) {}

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
    refusals.put(Feature.CONTAINERS, "the container has no ids to give to an engine inside it");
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
    Request request = new Request(spec, program, image);
    // Rootless Docker maps the user to uid 0. Asking the engine is slow, so try the user's uid, and
    // retry as 0 if the private home is not writable.
    String user = CurrentProcess.uid() + ":" + CurrentProcess.gid();
    Optional<SandboxHandle> built = attempt(request, plan, user, Optional.empty());
    if (built.isEmpty() && engine.equals("docker")) {
      built = attempt(request, plan, "0:0", Optional.empty());
    }
    if (built.isEmpty()) {
      throw new BermException(
          engine
              + " does not let the container write your files; turn off its remapping of users, or choose another backend");
    }
    return built.get();
  }

  /**
   * Empty if the container's user cannot write the user's files.
   *
   * @param noGate why an earlier attempt could have no write gate
   */
  private Optional<SandboxHandle> attempt(
      Request request, Plan plan, String user, Optional<String> noGate) {
    SandboxSpec spec = request.spec;
    GuestLaunch launch = new GuestLaunch(spec);
    VolumeOptions volumes = new VolumeOptions(launch);
    Optional<SandboxHandle> built = Optional.empty();
    Optional<String> cause;
    try (launch) {
      GateSocket socket = new GateSocket(launch);
      volumes.add(spec, plan);
      volumes.bind(socket.folder(), GateSocket.INSIDE, false);
      Guest guest = start(request, launch, volumes, user);
      if (!checkMounts(guest, volumes.checks)) {
        return Optional.empty();
      }
      Landlock landlock = guest.landlock();
      boolean wanted = noGate.isEmpty() && GateTable.inImage(spec.files(), plan).hasGatedRoots();
      cause = wanted ? socket.connect(guest, spec, plan, landlock) : Optional.empty();
      if (cause.isEmpty()) {
        noGate.ifPresent(why -> FixedMounts.report(spec.enforcement(), why));
        report(spec.enforcement(), request.image, landlock);
        built = Optional.of(EngineLimits.toSandbox(guest, plan.with(guest.variables()), landlock));
        return built;
      }
    } catch (IOException e) {
      throw new BermException("start " + request.program, e, "run: berm doctor");
    } finally {
      if (built.isEmpty()) {
        volumes.close();
      }
    }
    return attempt(request, FixedMounts.of(spec, plan, cause.get()), user, cause);
  }

  private Guest start(Request request, GuestLaunch launch, VolumeOptions volumes, String user)
      throws IOException {
    List<String> options = options(request.spec, user);
    options.addAll(volumes.options);
    options.addAll(List.of(request.image, "guest"));
    boolean podman = engine.equals("podman");
    launch.setEngine(
        new EngineProcess(
            request.spec, request.program, podman, options, volumes, launch.streams()));
    return launch.awaitInit(
        engine,
        "Berm pulls no image, so if it is missing, run: " + engine + " pull " + request.image);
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

  /** False if the first check fails, which writes to the private home. Any other failure throws. */
  private boolean checkMounts(Guest guest, List<Object> checks) {
    ControlChannel.Message result = guest.ask(checks.toArray());
    int failed = result.value();
    if (!result.name().equals("ok") && failed != 1) {
      String state = checks.get(failed).equals("no-read") ? "readable" : "writable";
      throw new BermException(
          "%s has left %s %s, against the policy; leave that path out of the grants, or choose another backend"
              .formatted(engine, checks.get(failed + 1), state));
    }
    return failed == 0;
  }

  private static void report(EnforcementReport report, String image, Landlock landlock) {
    report.describe(
        "a container of " + image + " with no network, seccomp filter, no capabilities",
        landlock.abi());
    if (!landlock.restrictsNamedSockets()) {
      report.gap(
          Feature.SOCKETS,
          "Unix sockets found in grants at launch are masked, and later ones are not");
    }
    report.note(
        "the system and the tools are the image's, and the host's package caches are not shared");
    report.note(
        "the engine mounts by path, so another sandbox that is changing the project at launch could mislead it");
  }
}
