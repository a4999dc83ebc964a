package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.os.StepTimer;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A sandbox on a remote machine, around a copy of the project. berm-guest makes the namespaces
 * there. The gateway, the secrets and the log stay here.
 */
public final class RemoteGuest implements GuestEngine {
  static final String NEEDS =
      "it needs Linux 5.12 or later, and user namespaces: on Ubuntu, run there \"sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0\"; in place of a container, use a virtual machine";

  private static final int MIN_SILENCE = 5;
  private static final int REFUSALS_POLL_MILLIS = 50;

  private final RemoteMachine machine;
  private final RemoteConnection.Login login;
  private volatile boolean closed;

  private RemoteGuest(RemoteMachine machine) {
    this.machine = machine;
    this.login = machine.login();
  }

  /** Takes the programs that the transport runs on this machine. */
  public static Capabilities capabilities(List<FilePath> programs) {
    return new Capabilities(WriteControl.OVERLAY, programs, false, false, false);
  }

  public static Map<Feature, String> refusals() {
    Map<Feature, String> refusals = new TreeMap<>(Guest.REFUSALS);
    refusals.put(Feature.CONTAINERS, "the remote sandbox has no ids to give to an engine");
    refusals.put(Feature.IO, "Berm has no cgroup on a remote machine");
    return refusals;
  }

  /**
   * Sends the workspace, and starts init around it. It takes over the machine.
   *
   * @param system the paths to show of the remote's system; a last name may be a pattern
   */
  public static SandboxHandle build(SandboxSpec spec, RemoteMachine machine, List<String> system) {
    boolean sent = false;
    try (GuestLaunch launch = new GuestLaunch(spec)) {
      Plan plan = GuestMounts.of(spec, spec.plan(), false, Set.of());
      List<Mount> copied = new ArrayList<>(plan.mounts());
      copied.removeIf(mount -> !RemoteView.isCopied(mount));
      // Without mounts, nothing could hide the account's own files on a machine that lasts.
      if (!machine.lasts() && !hasNamespaces(machine)) {
        launch.inPlace = Optional.of(new InPlaceView(plan, spec.host().home(), machine.login()));
      }
      Plan toSend =
          launch.inPlace.map(InPlaceView::toSend).orElse(plan.withMounts(copied, plan.pins()));
      sent = true;
      String copy = spec.workspace().send(machine, toSend);
      StepTimer.done("send the workspace");
      RemoteGuest remote = new RemoteGuest(machine);
      return remote.start(launch, plan, remote.login.folder().resolve(copy), system);
    } catch (IOException e) {
      throw new BermException("set up the sandbox on " + machine.name(), e, NEEDS);
    } finally {
      if (!sent) { // otherwise the workspace closes it, after the fetch
        machine.close(false);
      }
    }
  }

  private static boolean hasNamespaces(RemoteMachine machine) throws IOException {
    try (Fd _ = machine.start("try-namespaces")) {
      return machine.awaitExit().isEmpty();
    }
  }

  private SandboxHandle start(GuestLaunch launch, Plan plan, FilePath copy, List<String> system)
      throws IOException {
    SandboxSpec spec = launch.spec;
    List<String> arguments = new ArrayList<>(List.of("machine", copy.parent() + "/running"));
    arguments.addAll(List.of("" + CurrentProcess.uid(), "" + CurrentProcess.gid()));
    arguments.add(HostEnvironment.machineName());
    arguments.addAll(system);
    Optional<InPlaceView> inPlace = launch.inPlace;
    machine.start(
        launch.streams().getFirst().duplicate(),
        maxSilence(spec.limits()),
        inPlace.isPresent() ? inPlace.get().placeAt(copy) : arguments);
    launch.setEngine(this);
    Guest guest = awaitInit(launch, inPlace.isPresent() ? InPlaceView.NEEDS : NEEDS);
    StepTimer.done("make the remote namespaces");
    Landlock landlock = guest.landlock();
    EnforcementReport report = spec.enforcement();
    if (inPlace.isPresent()) {
      inPlace.get().report(machine.name(), landlock, report);
    } else {
      new RemoteView(guest.init(), plan, login, copy).build(spec.files().rules());
      report.describe(
          "namespaces on " + machine.name() + ", seccomp filter, no capabilities", landlock.abi());
    }
    followRefusals(guest.init(), plan);
    report.note(
        "the system and the tools are the remote machine's, and your caches are not shared");
    String path = guest.variables().getOrDefault("PATH", "/usr/local/bin:/usr/bin:/bin");
    return guest.toSandbox(
        plan.with(Map.of("PATH", path)), landlock, limit -> apply(limit, guest, inPlace.isEmpty()));
  }

  private Guest awaitInit(GuestLaunch launch, String remedy) {
    try {
      return launch.awaitInit(machine.name(), remedy);
    } catch (BermException e) {
      launch.stop();
      List<String> cause =
          machine.awaitExit().stream().flatMap(String::lines).map("  "::concat).toList();
      throw new BermException(e.status(), e.getMessage(), cause);
    }
  }

  /** Init ends the commands at the timeout. This ends berm-guest, if Berm is out of reach. */
  private static int maxSilence(List<Limit> limits) {
    for (Limit limit : limits) {
      if (limit.kind() == Limit.Kind.TIMEOUT) {
        return Math.clamp(limit.amount() / 1000, MIN_SILENCE, RemoteConnection.MAX_SILENCE);
      }
    }
    return RemoteConnection.MAX_SILENCE;
  }

  /** What is left empty, init enforces by polling or by affinity. */
  private Optional<AppliedLimit> apply(Limit limit, Guest guest, boolean hasUserNamespace) {
    if (limit.kind() == Limit.Kind.CPUS && limit.amount() < 1000) {
      throw new BermException(
          "cannot apply %s: Berm has no cgroup on a remote machine; ask for whole CPUs"
              .formatted(limit.rule()));
    }
    // RLIMIT_NPROC does not bind root. It also counts init's parent and the multiplexer.
    return limit.kind() == Limit.Kind.PIDS
            && hasUserNamespace
            && !login.root()
            && guest.ask("processes", limit.amount() + 2).name().equals("ok")
        ? Optional.of(new AppliedLimit(limit, "RLIMIT_NPROC", true))
        : Optional.empty();
  }

  /** Passes on what Berm appends to the refusal file, which is unlinked once the sandbox is up. */
  private void followRefusals(ControlChannel init, Plan plan) throws IOException {
    for (Mount mount : plan.mounts()) {
      if (mount.path().equals(RefusalFile.INSIDE)) {
        Fd file = NoFollowFiles.open(FilePath.of(mount.source()));
        Thread.ofPlatform().daemon().name("berm-refusals").start(() -> sendRefusals(file, init));
      }
    }
  }

  private void sendRefusals(Fd file, ControlChannel init) {
    try (file) {
      while (!closed) {
        byte[] added = file.readUpTo(1 << 16);
        if (added.length > 0) {
          init.send(List.of(), "refusal", OsText.decode(added));
        }
        Thread.sleep(REFUSALS_POLL_MILLIS);
      }
    } catch (Errno | InterruptedException _) {
      // The sandbox has ended.
    }
  }

  @Override
  public SeccompFilter.Machine cpu() {
    return login.cpu();
  }

  @Override
  public void stop(boolean clean) {
    if (!clean) {
      machine.awaitExit();
    }
  }

  @Override
  public void close() {
    closed = true;
  }
}
