package dev.berm.backend.seatbelt;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Channel;
import dev.berm.backend.Enforced;
import dev.berm.backend.Enforcement;
import dev.berm.backend.InPlace;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Protection;
import dev.berm.host.Host;
import dev.berm.network.Entrances;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.policy.Variables;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.sys.Darwin;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.text.FilePath;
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
  public List<FilePath> programs(Host host, FilePath project) {
    return List.of(Keeper.SANDBOX_EXEC);
  }

  @Override
  public Map<Protection, String> refusals() {
    return Map.of(
        Protection.MEMORY, NO_LIMITS,
        Protection.PIDS, NO_LIMITS,
        Protection.CPUS, NO_LIMITS,
        Protection.IO, NO_LIMITS,
        Protection.REVIEW, "macOS cannot put a folder under a layer",
        Protection.TRACE, "macOS does not let Berm see system calls");
  }

  @Override
  public boolean needsSocketsMasked() {
    return true;
  }

  @Override
  public boolean hasMounts() {
    return false;
  }

  @Override
  public WriteControl writeControl(Host host) {
    return WriteControl.RULES;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    if (!Darwin.HERE) {
      throw new BermException("the seatbelt backend needs macOS; choose another backend");
    }
    if (Self.uid() == 0) {
      throw new BermException(
          "the seatbelt backend cannot take root's privileges away; run Berm as another user");
    }

    Policy policy = blueprint.policy();
    Enforcement found = blueprint.enforcement();
    found.apply(policy.limits(), Seatbelt::hold);
    Entrances entrances = Entrances.openAsProxy(policy.network(), blueprint.agents());
    InPlace place = null;
    try {
      place = new InPlace(blueprint);
      Keeper keeper = Keeper.start(blueprint.host(), place, entrances.proxyPort());
      report(found);
      return new Built(keeper, place, withVariables(place.plan()), entrances, new Interceptor());
    } catch (RuntimeException e) {
      entrances.close();
      if (place != null) {
        place.close();
      }
      throw e;
    }
  }

  private static Enforced hold(Limit limit) {
    if (limit.key() != Key.TIMEOUT) {
      throw new BermException(
          "the seatbelt backend cannot enforce " + limit.rule() + ": " + NO_LIMITS);
    }
    return new Enforced(limit, "a timer outside the sandbox", false);
  }

  /** Apple's compilers and zsh do not heed TMPDIR, and no rule matches Java's usual sockets. */
  private static Plan withVariables(Plan plan) {
    Map<String, Variables.Variable> set = plan.variables();
    String temporary = requireNonNull(set.get("TMPDIR")).value();
    String java = requireNonNull(set.get("JAVA_TOOL_OPTIONS")).value();
    return plan.plus(
            List.of(), Map.of("JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true " + java))
        .with(Map.of("xcrun_db", temporary + "/xcrun_db", "TMPPREFIX", temporary + "/zsh"));
  }

  private static void report(Enforcement found) {
    found.describe("a Seatbelt profile that denies by default", 0);
    found.note("the size and times of any file can be looked up by its name");
    found.gap(
        Protection.PROTECT,
        "git works on the real folder: its config and hooks are read-only, but the index, a rebase's steps and new repositories reach your machine unchecked; protected names are refused, also to git, but a folder that is renamed into place can bring one along");
    found.gap(
        Protection.SOCKETS,
        "a host socket in a writable folder can be reached unless the search at launch found it, and named semaphores are shared");
    found.gap(
        Protection.TRANSPARENCY,
        "only programs that honour the proxy variables can reach allowed hosts");
    found.gap(
        Protection.SEPARATION,
        "the commands of a live sandbox can read each other's arguments and variables");
    found.gap(
        Protection.CLEANUP,
        "processes are found by listing them, so one that keeps forking can outlive Berm, still confined; a daemon outlives the timeout of its own command in a live sandbox");
    found.gap(
        Protection.HOST_PORTS,
        "connections to host ports are direct, so they are not logged and berm deny does not end them");
    found.gap(
        Protection.PUBLISH,
        "a server can listen only on a published port, which is the host's own: on every address it can be reached from other machines, and a host program that takes the port can be reached from inside");
  }

  private record Built(
      Keeper keeper, InPlace place, Plan plan, Entrances entrances, Interceptor interceptor)
      implements Boundary {
    @Override
    public Channel init() {
      return keeper.init();
    }

    /** The profile holds already, and only the timer is left to start. */
    @Override
    public void confine(List<Fd> streams) {
      long timeout = 0;
      for (Limit limit : plan.policy().limits()) {
        timeout = limit.key() == Key.TIMEOUT ? limit.amount() : timeout;
      }
      try {
        init().ask(List.of(), "watch", timeout);
      } catch (IOException e) {
        throw new BermException("start the sandbox's timer", e, "run: berm doctor");
      }
    }

    /** The profile gives no process another's memory, so there is nothing to add. */
    @Override
    public void separateCommands() {}

    /** macOS names a socket's last user, and not its maker. */
    @Override
    public boolean showsProcesses() {
      return false;
    }

    @Override
    public void awaitEmpty() {
      keeper.end();
    }

    @Override
    public void close() {
      keeper.close();
      place.close();
    }
  }
}
