package dev.berm.backend.bind;

import dev.berm.BermException;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.GateTable;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A container whose engine mounts by path, and passes in only standard streams. Berm checks the
 * mounts from inside, and runs the write gate in process 1.
 */
public final class BindContainer {
  private BindContainer() {}

  /** For the start-up cache, whose training has no engine. */
  public static void preload() {
    for (Class<?> type : List.of(BindMounts.class, GateSocket.class)) {
      var _ = type.getNestMembers(); // loads them
    }
  }

  /** Only a running container shows if it has Landlock. Without, it gets {@link FixedMounts}. */
  public static Capabilities capabilities(List<FilePath> programs) {
    return new Capabilities(WriteControl.GATE, programs, true, false, false);
  }

  public static Map<Feature, String> refusals() {
    Map<Feature, String> refusals = new TreeMap<>(Guest.REFUSALS);
    refusals.put(Feature.REVIEW, "an engine makes no layer that Berm can read");
    refusals.put(Feature.CONTAINERS, "the container has no ids to give to an engine inside it");
    return refusals;
  }

  /** Empty if the container's user cannot write the user's files. */
  public static Optional<SandboxHandle> build(SandboxSpec spec, Plan plan, BindEngine engine) {
    return attempt(spec, plan, engine, Optional.empty());
  }

  /** {@code noGate} says why an earlier attempt could have no write gate. */
  private static Optional<SandboxHandle> attempt(
      SandboxSpec spec, Plan plan, BindEngine engine, Optional<String> noGate) {
    GuestLaunch launch = new GuestLaunch(spec);
    BindMounts mounts = new BindMounts(launch);
    Optional<SandboxHandle> built = Optional.empty();
    Optional<String> cause;
    try (launch) {
      GateSocket socket = new GateSocket(launch);
      mounts.add(spec, plan);
      mounts.bind(socket.folder(), GateSocket.INSIDE, false);
      Guest guest = engine.start(launch, mounts);
      if (!checkMounts(engine.name(), guest, mounts.checks)) {
        return Optional.empty();
      }
      Landlock landlock = guest.landlock();
      boolean wanted = noGate.isEmpty() && GateTable.inImage(spec.files(), plan).hasGatedRoots();
      cause = wanted ? socket.connect(guest, spec, plan, landlock) : Optional.empty();
      if (cause.isEmpty()) {
        noGate.ifPresent(why -> FixedMounts.report(spec.enforcement(), why));
        report(spec.enforcement(), landlock);
        built = Optional.of(engine.toSandbox(guest, plan, landlock));
        return built;
      }
    } catch (IOException e) {
      throw new BermException("start " + engine.name(), e, "run: berm doctor");
    } finally {
      if (built.isEmpty()) {
        mounts.close();
      }
    }
    return attempt(spec, FixedMounts.of(spec, plan, cause.get()), engine, cause);
  }

  /** False if the first check fails, which writes to the private home. Any other failure throws. */
  private static boolean checkMounts(String engine, Guest guest, List<Object> checks) {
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

  private static void report(EnforcementReport report, Landlock landlock) {
    if (!landlock.restrictsNamedSockets()) {
      report.gap(
          Feature.SOCKETS,
          "Unix sockets found in grants at launch are masked, and later ones are not");
    }
    report.note(
        "the engine mounts by path, so another sandbox that is changing the project at launch could mislead it");
  }
}
