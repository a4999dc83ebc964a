package dev.berm.backend.landlock;

import dev.berm.BermException;
import dev.berm.backend.GateTable;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.backend.unmounted.InPlaceLayout;
import dev.berm.core.linux.Cgroups;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.HelperProcess;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.network.SocketPlacement;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Init in the host's own namespaces, with the broker that is its parent. */
final class LandlockSandbox implements SandboxHandle {
  private final Landlock landlock;
  private final SyscallInterceptor interceptor = new SyscallInterceptor();
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private final SyscallBroker broker;
  private final Cgroups cgroups;
  private final ResourceLimiter limiter;
  private final Listeners listeners;
  private final LandlockRules rules;

  LandlockSandbox(SandboxSpec spec, Landlock landlock) {
    this.landlock = landlock;

    FilePath helper = spec.host().init();
    try {
      HelperProcess mountHelper = new HelperProcess(helper, "mount-helper");
      undo.push(mountHelper::close);
      cgroups = new Cgroups(mountHelper.channel());
      undo.push(cgroups::close);
      listeners = Listeners.openOnHost(Optional.empty(), spec.network(), spec.agents());
      undo.push(listeners::close);
      broker = new SyscallBroker(helper, landlock, listeners.loopback().orElseThrow());
      undo.push(broker::close);
      limiter = new ResourceLimiter(broker.init(), false);
      CgroupLimiter limits = new CgroupLimiter(cgroups, limiter, broker.pid(), mountHelper.pid());
      limits.begin(spec, spec.limits());
      InPlaceLayout files = new InPlaceLayout(spec);
      undo.addLast(files::close);
      rules = new LandlockRules(files, spec.enforcement());
      broker.allow(rules);
      GateTable table = new GateTable(spec.files(), rules.plan, false);
      WriteGate gate = new WriteGate(spec.project(), table, landlock, Optional.empty());
      undo.addLast(gate::close);
      interceptor.use(gate);
      spec.enforcement().apply(spec.limits(), limits::apply);
    } catch (IOException e) {
      close();
      throw new BermException(
          "start the sandbox with " + helper,
          e,
          "in a container, mount its own /proc and allow process_vm_readv; otherwise install Berm again");
    } catch (RuntimeException e) {
      close();
      throw e;
    }
    interceptor.add(broker);
  }

  @Override
  public ControlChannel init() {
    return broker.init();
  }

  @Override
  public Plan plan() {
    return rules.plan.with(Map.of("RES_OPTIONS", "use-vc")); // glibc then asks over TCP
  }

  @Override
  public Listeners listeners() {
    return listeners;
  }

  @Override
  public SyscallInterceptor interceptor() {
    return interceptor;
  }

  @Override
  public List<Fd> terminal() throws IOException {
    return broker.terminal();
  }

  @Override
  public void confine(List<Fd> streams, boolean separateCommands) {
    try {
      landlock.addRulesWithoutMounts(
          init(), rules.listable, rules.readable, rules.writable, streams);
      landlock.allowLinksInto(init(), gate().flatMap(WriteGate::savedVersions));
      SeccompFilter.apply(
          init(), SeccompFilter.Machine.current(), limiter.usesAffinity(), deniedCalls());
      limiter.watch(List.of());
    } catch (IOException e) {
      throw new BermException(
          "confine the sandbox", e, "Berm needs a kernel with Landlock and seccomp filters");
    }
    try {
      interceptor.prepare(init());
    } catch (BermException e) {
      throw new BermException(
          "the landlock backend needs a seccomp listener, and the kernel allows only one; start Berm outside any container or sandbox that has its own");
    }
    if (separateCommands) {
      landlock.addSeparationRules(init());
    }
  }

  private List<DataFile.Row> deniedCalls() {
    List<DataFile.Row> rows = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(LandlockSandbox.class, "filter.txt")) {
      if (row.word(0).equals("*") || landlock.abi() < Integer.parseInt(row.word(0))) {
        rows.add(new DataFile.Row(row.from(1), row.comment()));
      }
    }
    return rows;
  }

  @Override
  public Optional<SocketPlacement> socketPlacement() {
    return Optional.of(broker);
  }

  @Override
  public List<Fd> cgroups() {
    return cgroups.procsFiles();
  }

  @Override
  public Set<Limit.Kind> reached() {
    return cgroups.reached();
  }

  @Override
  public void awaitEmpty() {
    broker.awaitEnd();
  }

  @Override
  public void close() {
    while (!undo.isEmpty()) {
      undo.pop().run();
    }
  }

  @Override
  public PidNamespace pidNamespace() {
    return PidNamespace.HOST;
  }
}
