package dev.berm.backend.seatbelt;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.unmounted.InPlaceLayout;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.Variable;
import dev.berm.network.Listeners;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * The default on macOS: the kernel's own sandbox, by a profile that denies whatever it does not
 * name.
 */
public final class Seatbelt implements Backend {
  private static final String NO_LIMITS = "macOS has no such limit for a tree of processes";

  @Override
  public String name() {
    return "seatbelt";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(
        WriteControl.RULES, List.of(SeatbeltMonitor.SANDBOX_EXEC), true, false, false);
  }

  @Override
  public Map<Feature, String> refusals() {
    return Map.of(
        Feature.MEMORY,
        NO_LIMITS,
        Feature.PIDS,
        NO_LIMITS,
        Feature.CPUS,
        NO_LIMITS,
        Feature.IO,
        NO_LIMITS,
        Feature.UNIX_SOCKETS,
        "macOS cannot put Berm's relay in the place of a socket",
        Feature.REVIEW,
        "macOS cannot put a folder under a layer",
        Feature.CONTAINERS,
        "containers need Linux",
        Feature.TRACE,
        "macOS does not let Berm see system calls");
  }

  @Override
  public boolean hasMounts() {
    return false;
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    if (!Darwin.HERE) {
      throw new BermException("the seatbelt backend needs macOS; choose another backend");
    }
    if (CurrentProcess.uid() == 0) {
      throw new BermException(
          "the seatbelt backend cannot take root's privileges away; run Berm as another user");
    }

    EnforcementReport enforcement = spec.enforcement();
    enforcement.apply(spec.limits(), Seatbelt::applyLimit);
    Listeners listeners = Listeners.openAsProxy(spec.network(), spec.agents());
    InPlaceLayout place = null;
    try {
      place = new InPlaceLayout(spec);
      SeatbeltMonitor monitor = SeatbeltMonitor.start(spec, place, listeners);
      report(enforcement);
      if (spec.logsIn()) {
        enforcement.warn("this login may listen on any port of your machine, for your browser");
      }
      Plan plan = withVariables(place.plan());
      return new Built(spec.limits(), monitor, place, plan, listeners, new SyscallInterceptor());
    } catch (RuntimeException e) {
      listeners.close();
      if (place != null) {
        place.close();
      }
      throw e;
    }
  }

  private static AppliedLimit applyLimit(Limit limit) {
    if (limit.kind() != Limit.Kind.TIMEOUT) {
      throw new BermException(
          "the seatbelt backend cannot enforce " + limit.rule() + ": " + NO_LIMITS);
    }
    return new AppliedLimit(limit, "a timer outside the sandbox", false);
  }

  /**
   * Apple's compilers, zsh and Claude Code do not heed TMPDIR, and no rule matches Java's usual
   * sockets.
   */
  private static Plan withVariables(Plan plan) {
    Map<String, Variable> set = plan.variables();
    String temporary = requireNonNull(set.get("TMPDIR")).value();
    String java = requireNonNull(set.get("JAVA_TOOL_OPTIONS")).value();
    return plan.plus(
            List.of(), Map.of("JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true " + java))
        .with(
            Map.of(
                "xcrun_db",
                temporary + "/xcrun_db",
                "TMPPREFIX",
                temporary + "/zsh",
                "CLAUDE_CODE_TMPDIR",
                temporary));
  }

  private static void report(EnforcementReport enforcement) {
    enforcement.describe("a Seatbelt profile that denies by default", 0);
    enforcement.note("the size and times of any file can be looked up by its name");
    enforcement.gap(
        Feature.PROTECT,
        "git works on the real folder: its config and hooks are read-only, but the index, a rebase's steps and new repositories reach your machine unchecked; protected names are refused, also to git, but a folder that is renamed into place can bring one along");
    enforcement.gap(
        Feature.SOCKETS,
        "a host socket in a writable folder can be reached unless the search at launch found it, and named semaphores are shared");
    enforcement.gap(
        Feature.TRANSPARENCY,
        "only programs that honour the proxy variables can reach allowed hosts");
    enforcement.gap(
        Feature.SEPARATION,
        "the commands of a live sandbox can read each other's arguments and variables");
    enforcement.gap(
        Feature.CLEANUP,
        "processes are found by listing them, so one that keeps forking can outlive Berm, still confined; a daemon outlives the timeout of its own command in a live sandbox");
    enforcement.gap(
        Feature.HOST_PORTS,
        "connections to host ports are direct, so they are not logged and berm deny does not end them");
    enforcement.gap(
        Feature.PUBLISH,
        "a server can listen only on a published port, which is the host's own: on every address it can be reached from other machines, and a host program that takes the port can be reached from inside");
  }

  private record Built(
      List<Limit> limits,
      SeatbeltMonitor monitor,
      InPlaceLayout layout,
      Plan plan,
      Listeners listeners,
      SyscallInterceptor interceptor)
      implements SandboxHandle {
    @Override
    public ControlChannel init() {
      return monitor.init();
    }

    /**
     * The profile applies already, and keeps each process from the memory of the others. Only the
     * timer is left to start.
     */
    @Override
    public void confine(List<Fd> streams, boolean separateCommands) {
      long timeout = 0;
      for (Limit limit : limits) {
        timeout = limit.kind() == Limit.Kind.TIMEOUT ? limit.amount() : timeout;
      }
      try {
        init().ask(List.of(), "watch", timeout);
      } catch (IOException e) {
        throw new BermException("start the sandbox's timer", e, "run: berm doctor");
      }
    }

    /** LOCAL_PEERPID gives the process that last used a socket, not the one that made it. */
    @Override
    public PidNamespace pidNamespace() {
      return PidNamespace.OPAQUE;
    }

    @Override
    public void awaitEmpty() {
      monitor.end();
    }

    @Override
    public void close() {
      monitor.close();
      layout.close();
    }
  }
}
