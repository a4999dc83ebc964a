package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Channel;
import dev.berm.backend.Enforcement;
import dev.berm.backend.GateTable;
import dev.berm.backend.Landlock;
import dev.berm.backend.Program;
import dev.berm.backend.Protection;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.ImageView;
import dev.berm.host.Host;
import dev.berm.plan.Plan;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.sys.Self;
import dev.berm.text.FilePath;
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
  private record Launch(Blueprint blueprint, FilePath program, String image) {}

  private final String engine;

  public Container(String engine) {
    this.engine = engine;
  }

  @Override
  public String name() {
    return engine;
  }

  @Override
  public List<FilePath> programs(Host host, FilePath project) {
    return Program.findAll(host, project, engine);
  }

  @Override
  public Map<Protection, String> refusals() {
    Map<Protection, String> refusals = new TreeMap<>(Guest.REFUSALS);
    refusals.put(Protection.REVIEW, "an engine makes no layer that Berm can read");
    refusals.put(Protection.IO, "Berm cannot check an engine's limit on disk speed");
    return refusals;
  }

  @Override
  public boolean sharesCaches() {
    return false;
  }

  @Override
  public Set<Key> options() {
    return Set.of(Key.IMAGE, Key.RUNTIME);
  }

  /** Whether the container has Landlock is not known until it runs. */
  @Override
  public boolean needsSocketsMasked() {
    return true;
  }

  /** Only a container that runs can tell. One that has no gate gets {@link FixedMounts}. */
  @Override
  public WriteControl writeControl(Host host) {
    return WriteControl.GATE;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    if (!System.getProperty("os.name").equals("Linux")) {
      throw new BermException(
          "the " + engine + " backend needs a Linux host; choose another backend");
    }
    FilePath program =
        Program.require(blueprint, engine, engine.equals("docker") ? "docker.io" : engine);
    String image = Image.of(blueprint);

    Plan plan =
        ImageView.of(blueprint.host(), blueprint.plan().get(), false, Set.of("nsswitch.conf"));
    Launch launch = new Launch(blueprint, program, image);
    // In a rootless Docker, the user is root inside. Only a trial tells, short of a slow question.
    return attempt(launch, plan, Self.uid() + ":" + Self.gid(), Optional.empty())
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
  private Optional<Boundary> attempt(
      Launch launch, Plan plan, String user, Optional<String> noGate) {
    Blueprint blueprint = launch.blueprint;
    Guest guest = new Guest(blueprint);
    Binds binds = new Binds(guest);
    Optional<Boundary> built = Optional.empty();
    Optional<String> cause;
    try {
      GateSocket socket = new GateSocket(guest);
      binds.add(blueprint.host(), plan);
      binds.bind(socket.folder(), GateSocket.INSIDE, false);
      start(launch, guest, binds, user);
      if (!holds(guest, binds.trials())) {
        return Optional.empty();
      }
      boolean wanted = noGate.isEmpty() && GateTable.inImage(plan).hasGatedRoots();
      cause = wanted ? socket.connect(plan, EngineLimits.landlock(guest)) : Optional.empty();
      if (cause.isEmpty()) {
        noGate.ifPresent(why -> FixedMounts.report(blueprint.enforcement(), why));
        built = Optional.of(settle(blueprint, guest, plan, launch.image));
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
    return attempt(launch, FixedMounts.of(blueprint.host(), plan, cause.get()), user, cause);
  }

  private void start(Launch launch, Guest guest, Binds binds, String user) throws IOException {
    List<String> options = options(launch.blueprint, user);
    options.addAll(binds.options());
    options.addAll(List.of(launch.image, "guest"));
    boolean podman = engine.equals("podman");
    guest.runBy(
        new Client(launch.blueprint, launch.program, podman, options, binds, guest.streams()));
    guest.greet(
        engine,
        "Berm pulls no image, so if it is missing, run: " + engine + " pull " + launch.image);
  }

  private List<String> options(Blueprint blueprint, String user) {
    List<String> options = new ArrayList<>(List.of("--user=" + user));
    if (engine.equals("podman") && Self.uid() != 0) {
      options.add("--userns=keep-id");
    }
    options.add("--hostname=" + Host.machineName());
    blueprint
        .option(Key.RUNTIME)
        .ifPresent(runtime -> {
          String value = runtime.value();
          boolean safe =
              value.startsWith("/")
                  ? !Client.isChangeable(blueprint, value)
                  : value.matches("\\w[\\w.-]*");
          if (!safe) {
            throw runtime.fault(
                "name a runtime such as kata, or give a full path that the sandbox cannot write");
          }
          options.add("--runtime=" + value);
        });
    options.addAll(EngineLimits.options(blueprint.policy().limits()));
    return options;
  }

  private boolean holds(Guest guest, List<Object> trials) {
    Channel.Message result = guest.ask(trials.toArray());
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

  private Guest settle(Blueprint blueprint, Guest guest, Plan plan, String image) {
    Enforcement found = blueprint.enforcement();
    Landlock landlock = EngineLimits.examine(blueprint, guest);
    found.describe(
        "a container of " + image + " with no network, seccomp filter, no capabilities",
        landlock.abi());
    if (!landlock.guardsNamedSockets()) {
      found.gap(
          Protection.SOCKETS,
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
