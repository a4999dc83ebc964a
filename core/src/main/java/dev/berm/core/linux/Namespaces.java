package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.backend.GateTable;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.backend.bubblewrap.OverlayRenameHandler;
import dev.berm.core.gateway.NftRedirect;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** New namespaces with a first process in them, and the keeper that furnishes them from outside. */
public final class Namespaces implements AutoCloseable {
  /** Holds a second view of some mounts, with nothing else beside them. */
  public static final FilePath SHARED = FilePath.of("/.berm/shared");

  private final ControlChannel init;
  private final ControlChannel keeper;
  private final ChildProcess bubblewrap;
  private final ChildProcess keeperProcess;
  private final Mounter mounter;
  private final Cgroups cgroups;
  private final ResourceLimiter limiter;
  private final SyscallInterceptor interceptor = new SyscallInterceptor();
  private List<Mount> mounts = List.of();
  private List<FilePath> shared = List.of();
  private NftRedirect.@Nullable Result redirect;

  private Namespaces(HelperProcesses processes) {
    this.init = processes.init();
    this.keeper = processes.keeper();
    this.bubblewrap = processes.bubblewrap();
    this.keeperProcess = processes.keeperProcess();
    this.mounter = new Mounter(keeper);
    this.cgroups = new Cgroups(keeper);
    this.limiter = new ResourceLimiter(init, cgroups::apply, CurrentProcess.uid() != 0);
  }

  /** They start with an empty root and no network. With {@code asRoot}, the user is 0 inside. */
  public static Namespaces create(HostEnvironment host, FilePath bubblewrap, boolean asRoot) {
    return begin(host, bubblewrap, asRoot).complete(host);
  }

  /** They can wait like this for long, since nothing in them depends on the host's state yet. */
  public static Namespaces begin(HostEnvironment host, FilePath bubblewrap, boolean asRoot) {
    HelperProcesses processes = HelperProcesses.start(host, bubblewrap, asRoot);
    try {
      return new Namespaces(processes).prepareKeeper(host, processes.namespaces(), "enter");
    } finally {
      processes.namespaces().forEach(Fd::close);
    }
  }

  /** The host's mounts are taken as they are now. */
  public Namespaces complete(HostEnvironment host) {
    return prepareKeeper(host, List.of(), "copy-mounts");
  }

  private Namespaces prepareKeeper(HostEnvironment host, List<Fd> fds, String request) {
    try {
      keeper.ask(fds, request);
      return this;
    } catch (IOException e) {
      close();
      throw UserNamespaceDiagnosis.explain(host, BermException.reason(e));
    }
  }

  /** Neither process has anything to say until it is asked, so what can be read is its end. */
  public boolean areWaiting() {
    try {
      return !Poll.one(init.frames().socket(), Poll.READ, 0)
          && !Poll.one(keeper.frames().socket(), Poll.READ, 0);
    } catch (IOException e) {
      return false;
    }
  }

  /** Steers the new network's traffic to the gateway, once. */
  public NftRedirect.Result redirect() {
    if (redirect == null) {
      redirect = NftRedirect.install(this::socket);
    }
    return redirect;
  }

  public ControlChannel init() {
    return init;
  }

  public ControlChannel keeper() {
    return keeper;
  }

  public Cgroups cgroups() {
    return cgroups;
  }

  public ResourceLimiter limiter() {
    return limiter;
  }

  public SyscallInterceptor interceptor() {
    return interceptor;
  }

  /** Builds the view, and returns notes on anything that was done another way than planned. */
  public List<String> mount(Plan plan, SandboxSpec spec) {
    return mount(plan, spec, List.of(), List.of());
  }

  /**
   * Also shows some paths again under {@link #SHARED}, and lets some devices of the host be used.
   */
  public List<String> mount(
      Plan plan, SandboxSpec spec, List<FilePath> shared, List<FilePath> devices) {
    mounts = plan.mounts();
    this.shared = shared;
    OverlayRoots roots = plan.overlayRoots();
    if (roots.control() == WriteControl.GATE) {
      GateTable table = new GateTable(spec.files(), plan, true);
      if (table.hasGatedRoots()) {
        interceptor.use(new WriteGate(spec.project(), table, Landlock.probe()));
      }
      if (!roots.roots().isEmpty()) {
        interceptor.add(new OverlayRenameHandler(init, cgroups, interceptor));
      }
    }
    if (spec.deniesCommands()) {
      interceptor.expect("execve", "execveat");
    }
    return mounter.build(plan, spec.overlays(), shared, devices);
  }

  /** For use after {@link #mount}. */
  public LiveMounts liveMounts() {
    return new NamespaceMounts(keeper, shared);
  }

  /** A socket in the new network, for the supervisor to use. */
  public Fd socket(int family, int type, int protocol) throws IOException {
    synchronized (keeper) {
      return keeper.ask(List.of(), "socket", family, type, protocol).getFirst();
    }
  }

  /** Applies Landlock and the filter. The streams are those that the command will be given. */
  public void confine(Landlock landlock, List<Fd> streams) {
    try {
      landlock.describe(init, mounts, streams);
      interceptor.addRules(init);
      SeccompFilter.apply(init, limiter.usesAffinity());
      limiter.watch(mounts);
    } catch (IOException e) {
      throw new BermException(
          "confine the sandbox", e, "Berm needs a kernel with Landlock and seccomp filters");
    }
    interceptor.prepare(init);
  }

  /** Kills what the keeper has launched, and waits for it. */
  public void endLaunched() {
    try {
      synchronized (keeper) {
        keeper.ask(List.of(), "end-launched");
      }
    } catch (IOException _) {
      // The keeper is gone, and the kernel has killed it.
    }
  }

  public void awaitEmpty() {
    bubblewrap.await();
  }

  @Override
  public void close() {
    init.close();
    bubblewrap.await();
    interceptor.gate().ifPresent(WriteGate::close);
    cgroups.close();
    keeper.close();
    keeperProcess.await();
    mounter.close();
  }
}
