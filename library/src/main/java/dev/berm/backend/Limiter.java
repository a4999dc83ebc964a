package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.plan.Mount;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Holds each limit by the best means that this host has, or stops the run. */
public final class Limiter {
  private static final String GET_CGROUPS =
      "run Berm as root or in a delegated cgroup (systemd-run --user --scope -p Delegate=yes berm ...)";

  private final Channel init;
  private final Function<Limit, Optional<Enforced>> exact;
  private final boolean rlimitCounts;
  private long timeout;
  private long watchedMemory;
  private long watchedTasks;
  private boolean affinity;

  /**
   * @param exact applies a limit by a cgroup, if it can
   * @param rlimitCounts whether RLIMIT_NPROC counts this sandbox's processes, and no others
   */
  public Limiter(Channel init, Function<Limit, Optional<Enforced>> exact, boolean rlimitCounts) {
    this.init = init;
    this.exact = exact;
    this.rlimitCounts = rlimitCounts;
  }

  public Enforced apply(Limit limit) {
    if (limit.key() == Key.TIMEOUT) {
      timeout = limit.amount();
      return new Enforced(limit, "a timer in the sandbox's first process", false);
    }
    Optional<Enforced> held = exact.apply(limit);
    try {
      return held.isPresent() ? held.get() : withoutCgroup(limit);
    } catch (IOException e) {
      throw new BermException("apply " + limit.rule(), e, GET_CGROUPS);
    }
  }

  private Enforced withoutCgroup(Limit limit) throws IOException {
    if (limit.key() == Key.MEMORY) {
      watchedMemory = limit.amount(); // RLIMIT_AS would break Node and Java, which reserve far more
      return new Enforced(limit, "a watcher that ends the tree when it uses more", true);
    }
    if (limit.key() == Key.PIDS && !rlimitCounts) {
      watchedTasks = limit.amount();
      return new Enforced(limit, "a watcher that ends the tree when it has more", true);
    }
    if (limit.key() == Key.PIDS) {
      init.ask(List.of(), "processes", limit.amount());
      return new Enforced(limit, "RLIMIT_NPROC", true);
    }
    if (limit.key() == Key.CPUS && limit.amount() >= 1000) {
      init.ask(List.of(), "cpus", limit.amount() / 1000);
      affinity = true;
      return new Enforced(limit, "CPU affinity, in whole CPUs", true);
    }
    String what = limit.key() == Key.CPUS ? "less than one CPU" : "disk speed";
    throw new BermException(
        "cannot apply "
            + limit.rule()
            + ": a limit of "
            + what
            + " needs a cgroup, and none can be had here; "
            + GET_CGROUPS
            + ", or remove the limit");
  }

  public boolean usesAffinity() {
    return affinity;
  }

  /** Starts the timer and the watcher. */
  public void watch(List<Mount> mounts) throws IOException {
    for (Mount mount : mounts) {
      if (watchedMemory > 0 && mount.kind() == Mount.Kind.TEMPORARY) {
        init.ask(List.of(), "scratch", mount.path());
      }
    }
    init.send(List.of(), "watch", timeout, watchedMemory, watchedTasks);
  }
}
