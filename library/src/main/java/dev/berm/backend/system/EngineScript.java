package dev.berm.backend.system;

import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestEngine;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Cgroups;
import dev.berm.core.linux.HelperProcess;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Limit;
import dev.berm.os.RootThread;
import java.io.IOException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The running start.sh. Its child unshare starts the engine, whose child is process 1 of the
 * container. All of them end when the guest's standard input does, however Berm has ended.
 */
final class EngineScript implements GuestEngine {
  /** Init's main thread, and the write gate's for the supervisor and for a command. */
  private static final int OWN_THREADS = 3;

  private final ChildProcess process;
  private final BindMounts mounts;
  private @Nullable HelperProcess mountHelper;
  private @Nullable Cgroups cgroups;

  EngineScript(ChildProcess process, BindMounts mounts) {
    this.process = process;
    this.mounts = mounts;
  }

  /**
   * Moves process 1 into cgroups of Berm's own, as the other backends have them. The engines' own
   * options would need systemd as process 1, or differ by the version of cgroups. Call this as
   * root.
   */
  Map<Limit.Kind, AppliedLimit> limit(SandboxSpec spec, Guest guest) throws IOException {
    ProcessHandle engine =
        onlyChild(
            onlyChild(ProcessHandle.of(process.pid()).orElseThrow(() -> new Errno(Errno.ESRCH))));
    mountHelper = new HelperProcess(spec.host().init(), "mount-helper");
    cgroups = new Cgroups(mountHelper.channel());
    CgroupLimiter limiter =
        new CgroupLimiter(
            cgroups,
            new ResourceLimiter(guest.init(), false),
            (int) engine.pid(),
            mountHelper.pid());
    limiter.begin(spec, spec.limits());
    Map<Limit.Kind, AppliedLimit> exact = new EnumMap<>(Limit.Kind.class);
    for (Limit limit : spec.limits()) {
      long own = limit.kind() == Limit.Kind.PIDS ? OWN_THREADS : 0;
      limiter
          .exact(new Limit(limit.kind(), limit.amount() + own, limit.rule()))
          .ifPresent(set ->
              exact.put(limit.kind(), new AppliedLimit(limit, set.mechanism(), set.approximate())));
    }
    byte[] init = OsText.encode(Long.toString(onlyChild(engine).pid()));
    for (Fd procs : cgroups.procsFiles()) {
      procs.write(init);
    }
    return exact;
  }

  private static ProcessHandle onlyChild(ProcessHandle parent) throws IOException {
    List<ProcessHandle> children = parent.children().toList();
    if (children.size() != 1) {
      throw new IOException("the container's first process cannot be told from others");
    }
    return children.getFirst();
  }

  @Override
  public Set<Limit.Kind> reached() {
    try {
      return cgroups == null ? Set.of() : RootThread.call(cgroups::reached);
    } catch (IOException _) {
      return Set.of();
    }
  }

  @Override
  public void stop(boolean clean) {
    if (!clean) {
      process.await();
    }
  }

  /** Nothing need wait while the engine and the mount helper remove their cgroups. */
  @Override
  public void close() {
    Thread.ofPlatform().daemon().start(process::await);
    if (cgroups != null && mountHelper != null) {
      cgroups.close();
      Thread.ofPlatform().daemon().start(mountHelper::close);
    }
    mounts.close();
  }
}
