package dev.berm.backend.cgroup;

import dev.berm.backend.EnforcementReport;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Cgroups;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Enforces one sandbox's limits by a cgroup of this machine, and otherwise as init can. */
public final class CgroupLimiter {
  /** sd_booted(3) tests for this folder. */
  private static final FilePath BOOTED = FilePath.of("/run/systemd/system");

  private static final String NO_CGROUP =
      "none can be had here; run Berm as root, or under systemd with cgroup v2";

  private final Cgroups cgroups;
  private final ResourceLimiter fallback;
  private final int parentOfInit;
  private final int mountHelper;
  private boolean needsCgroup;
  private @Nullable CompletableFuture<Subtree> request;
  private @Nullable EnforcementReport report;

  public CgroupLimiter(
      Cgroups cgroups, ResourceLimiter fallback, int parentOfInit, int mountHelper) {
    this.cgroups = cgroups;
    this.fallback = fallback;
    this.parentOfInit = parentOfInit;
    this.mountHelper = mountHelper;
  }

  public CgroupLimiter(Namespaces space) {
    this(space.cgroups(), space.limiter(), space.bubblewrapPid(), space.mountHelperPid());
  }

  /** One for a sandbox's namespaces, which has {@linkplain #begin(SandboxSpec, List) begun}. */
  public static CgroupLimiter start(SandboxSpec spec, List<Limit> limits, Namespaces space) {
    CgroupLimiter limiter = new CgroupLimiter(space);
    limiter.begin(spec, limits);
    return limiter;
  }

  /** Asks systemd for a subtree on another thread, if these limits need one. */
  public void begin(SandboxSpec spec, List<Limit> limits) {
    report = spec.enforcement();
    if (needsSystemd(limits)) {
      Optional<FilePath> project = Optional.of(spec.project().root());
      ask(
          RequiredProgram.find(spec.host(), "busctl", project)
              .filter(program -> !spec.files().rules().mayWrite(program.parent()).allowed()),
          limits);
    }
  }

  /** The same where there is no policy, but perhaps a project. */
  public void begin(HostEnvironment host, Optional<FilePath> project, List<Limit> limits) {
    if (needsSystemd(limits)) {
      ask(RequiredProgram.find(host, "busctl", project), limits);
    }
  }

  /** RLIMIT_NPROC stops a fork bomb as well, so the default limit alone is not worth a scope. */
  private boolean needsSystemd(List<Limit> limits) {
    for (Limit limit : limits) {
      needsCgroup |=
          limit.kind() == Limit.Kind.PIDS
              ? limit.rule().layer() != SettingSource.BUILT_IN || !fallback.rlimitCounts()
              : limit.kind() != Limit.Kind.TIMEOUT;
    }
    return needsCgroup && Stat.isFolder(BOOTED);
  }

  private void ask(Optional<FilePath> busctl, List<Limit> limits) {
    List<String> controllers =
        limits.stream()
            .filter(limit -> limit.kind() != Limit.Kind.TIMEOUT)
            .map(CgroupLimiter::controller)
            .toList();
    request =
        CompletableFuture.supplyAsync(
            () -> obtain(busctl, controllers),
            task -> Thread.ofPlatform().daemon().name("berm-systemd").start(task));
  }

  private Subtree obtain(Optional<FilePath> busctl, List<String> controllers) {
    Optional<SystemdUnit> unit = SystemdUnit.current();
    if (unit.isEmpty()) {
      return new Subtree.Unavailable(NO_CGROUP);
    }
    if (busctl.isEmpty()) {
      return new Subtree.Unavailable(
          "busctl is missing, or the sandbox may write its folder; install systemd's, or grant less");
    }
    List<Integer> pids = new ArrayList<>(List.of(mountHelper));
    ProcessHandle.of(parentOfInit).stream()
        .flatMap(ProcessHandle::children)
        .forEach(init -> pids.add((int) init.pid()));
    if (pids.size() == 1) {
      return new Subtree.Unavailable(
          "/proc hides the sandbox's first process; mount it without hidepid");
    }
    return new Delegation(unit.get(), busctl.get()).obtain(controllers, pids);
  }

  /** Throws if the limit cannot be enforced at all. */
  public AppliedLimit apply(Limit limit) {
    Optional<AppliedLimit> exact = exact(limit);
    return exact.isPresent() ? exact.get() : fallback.apply(limit, obstacle(limit));
  }

  /** Sets a limit, or returns nothing if no cgroup for it can be had. */
  public Optional<AppliedLimit> exact(Limit limit) {
    if (limit.kind() == Limit.Kind.TIMEOUT) {
      return Optional.empty();
    }
    Optional<CgroupTree> tree =
        request == null
            ? CgroupTree.find(controller(limit), needsCgroup)
            : treeIn(request.join(), controller(limit));
    Optional<AppliedLimit> applied =
        tree.isPresent()
            ? cgroups.apply(limit, tree.get().folder(), tree.get().unified())
            : Optional.empty();
    if (applied.isEmpty() && request != null && report != null) {
      report.note(
          "the " + limit.kind().word() + " limit has no cgroup, because " + obstacle(limit));
    }
    return applied;
  }

  private static Optional<CgroupTree> treeIn(Subtree subtree, String controller) {
    return switch (subtree) {
      case Subtree.InOwnUnit own -> enable(own.folder(), controller);
      case Subtree.InScope in -> enable(in.scope().folder(), controller);
      case Subtree.Unavailable _ -> CgroupTree.find(controller, true);
      case Subtree.Restricted _ -> Optional.empty();
    };
  }

  private static Optional<CgroupTree> enable(FilePath folder, String controller) {
    try {
      return Cgroups.write(folder.child("cgroup.subtree_control"), "+" + controller)
          ? Optional.of(new CgroupTree(folder, true))
          : Optional.empty();
    } catch (Errno e) {
      return Optional.empty();
    }
  }

  /** Why {@link #exact} has returned nothing, and the remedy. */
  public String obstacle(Limit limit) {
    if (request == null) {
      return NO_CGROUP;
    }
    return switch (request.join()) {
      case Subtree.InOwnUnit own -> withheld(limit, own.folder(), own.unit());
      case Subtree.InScope in -> withheld(limit, in.scope().folder(), "the sandbox's scope");
      case Subtree.Unavailable none -> none.obstacle();
      case Subtree.Restricted none -> none.obstacle();
    };
  }

  private static String withheld(Limit limit, FilePath folder, String unit) {
    String controller = controller(limit);
    if (OsText.split(OsText.ofFile(folder.child("cgroup.controllers")).strip(), ' ')
        .contains(controller)) {
      return "the kernel has refused the limit in " + folder + "; try another value";
    }
    boolean ofUser = folder.toString().contains("/user@");
    return "systemd does not delegate the %s controller to %s; add it to Delegate= of %s"
        .formatted(controller, unit, ofUser ? "user@.service" : "that unit");
  }

  /** Lets a process that Berm has started later join the sandbox's cgroup. */
  public void admit(int pid) throws IOException {
    if (request != null && request.join() instanceof Subtree.InScope in) {
      in.scope().attach(pid);
    }
  }

  private static String controller(Limit limit) {
    return switch (limit.kind()) {
      case MEMORY -> "memory";
      case PIDS -> "pids";
      case CPUS -> "cpu";
      default -> "io";
    };
  }
}
