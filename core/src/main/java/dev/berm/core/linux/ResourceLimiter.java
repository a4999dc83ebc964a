package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.core.plan.Mount;
import dev.berm.core.rules.Limit;
import java.io.IOException;
import java.util.List;

/**
 * Enforces a limit without a cgroup: by a timer, an rlimit, affinity or polling, else refuses it.
 */
public final class ResourceLimiter {
  private final ControlChannel init;
  private final boolean rlimitCounts;
  private long timeout;
  private long watchedMemory;
  private long watchedTasks;
  private boolean affinity;

  public ResourceLimiter(ControlChannel init, boolean rlimitCounts) {
    this.init = init;
    this.rlimitCounts = rlimitCounts;
  }

  /** Whether RLIMIT_NPROC counts this sandbox's processes, and no others. */
  public boolean rlimitCounts() {
    return rlimitCounts;
  }

  /** The obstacle says why the limit has no cgroup, and the remedy. */
  public AppliedLimit apply(Limit limit, String obstacle) {
    if (limit.kind() == Limit.Kind.TIMEOUT) {
      timeout = limit.amount();
      return new AppliedLimit(limit, "a timer in the sandbox's first process", false);
    }
    try {
      return approximate(limit, obstacle);
    } catch (IOException e) {
      throw new BermException("apply " + limit.rule(), e, "it has no cgroup, because " + obstacle);
    }
  }

  private AppliedLimit approximate(Limit limit, String obstacle) throws IOException {
    if (limit.kind() == Limit.Kind.MEMORY) {
      watchedMemory = limit.amount(); // RLIMIT_AS would break Node and Java, which reserve far more
      return new AppliedLimit(limit, "a watcher that ends the tree when it uses more", true);
    }
    if (limit.kind() == Limit.Kind.PIDS && !rlimitCounts) {
      watchedTasks = limit.amount();
      return new AppliedLimit(limit, "a watcher that ends the tree when it has more", true);
    }
    if (limit.kind() == Limit.Kind.PIDS) {
      init.ask(List.of(), "processes", limit.amount());
      return new AppliedLimit(limit, "RLIMIT_NPROC", true);
    }
    if (limit.kind() == Limit.Kind.CPUS && limit.amount() >= 1000) {
      init.ask(List.of(), "cpus", limit.amount() / 1000);
      affinity = true;
      return new AppliedLimit(limit, "CPU affinity, in whole CPUs", true);
    }
    String what = limit.kind() == Limit.Kind.CPUS ? "less than one CPU" : "disk speed";
    throw new BermException(
        "cannot apply %s: a limit of %s needs a cgroup, but %s, or remove the limit"
            .formatted(limit.rule(), what, obstacle));
  }

  public boolean usesAffinity() {
    return affinity;
  }

  public boolean watchesMemory() {
    return watchedMemory > 0;
  }

  /** Starts the timer and the watcher. */
  public void watch(List<Mount> mounts) throws IOException {
    for (Mount mount : mounts) {
      if (watchedMemory > 0 && mount.kind() == Mount.Kind.TEMPORARY) {
        init.ask(List.of(), "count-tmpfs", mount.path());
      }
    }
    init.send(List.of(), "watch", timeout, watchedMemory, watchedTasks);
  }
}
