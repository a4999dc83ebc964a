package dev.berm.backend.container;

import dev.berm.backend.SandboxHandle;
import dev.berm.backend.guest.Guest;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Landlock;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Limits as options of an engine, which may accept one and then drop it. */
public final class EngineLimits {

  private static final String CGROUP = "/sys/fs/cgroup/";

  /** The write gate has a thread for the supervisor, and one for a command. */
  private static final int OWN_THREADS = Guest.OWN_THREADS + 2;

  private EngineLimits() {}

  static List<String> options(List<Limit> limits) {
    List<String> options = new ArrayList<>();
    for (Limit limit : limits) {
      switch (limit.kind()) {
        case MEMORY ->
            options.addAll(
                List.of("--memory=" + limit.amount(), "--memory-swap=" + limit.amount()));
        case PIDS -> options.add("--pids-limit=" + (limit.amount() + OWN_THREADS));
        case CPUS -> options.add("--cpus=" + cpus(limit));
        default -> {}
      }
    }
    return options;
  }

  /** dockerd refuses a limit of more CPUs than the machine has. */
  private static double cpus(Limit limit) {
    return Math.min(limit.amount() / 1000.0, Runtime.getRuntime().availableProcessors());
  }

  /** Reads the container's cgroup from inside, in either version. */
  private static Optional<AppliedLimit> find(Guest guest, Limit limit) {
    List<String> files =
        switch (limit.kind()) {
          case MEMORY -> List.of("memory.max", "memory/memory.limit_in_bytes");
          case PIDS -> List.of("pids.max", "pids/pids.max");
          case CPUS -> List.of("cpu.max", "cpu/cpu.cfs_quota_us");
          default -> List.of();
        };
    long most =
        switch (limit.kind()) {
          case PIDS -> limit.amount() + OWN_THREADS;
          case CPUS -> limit.amount() * 100; // microseconds in the usual period
          default -> limit.amount();
        };
    for (String file : files) {
      String first = guest.ask("show", CGROUP + file).detail().split(" ", 2)[0];
      if (first.matches("\\d{1,18}") && Long.parseLong(first) <= most) {
        return Optional.of(new AppliedLimit(limit, "the engine's cgroup", false));
      }
    }
    return Optional.empty();
  }

  /** Turns a container into a sandbox, with the limits that its engine has really applied. */
  public static SandboxHandle toSandbox(Guest guest, Plan plan, Landlock landlock) {
    if (guest.ask("show", "/proc/self/smaps_rollup").detail().isEmpty()) {
      guest.expectGvisor(); // the runtime may be runsc, which has no such file
    }
    return guest.toSandbox(plan, landlock, limit -> find(guest, limit));
  }
}
