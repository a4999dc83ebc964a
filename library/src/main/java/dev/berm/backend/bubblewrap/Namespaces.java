package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.Cgroups;
import dev.berm.backend.Channel;
import dev.berm.backend.GateTable;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Landlock;
import dev.berm.backend.Limiter;
import dev.berm.backend.LiveMounts;
import dev.berm.backend.Overlay;
import dev.berm.backend.SeccompFilter;
import dev.berm.backend.WriteGate;
import dev.berm.host.Host;
import dev.berm.network.Redirect;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.policy.Holding;
import dev.berm.policy.WriteControl;
import dev.berm.sys.Child;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.sys.Self;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** New namespaces with a first process in them, and the keeper that furnishes them from outside. */
public final class Namespaces implements AutoCloseable {
  /** Holds a second view of some mounts, with nothing else beside them. */
  public static final FilePath SHARED = FilePath.of("/.berm/shared");

  private final Channel init;
  private final Channel keeper;
  private final Child bubblewrap;
  private final Child keeperProcess;
  private final Mounter mounter;
  private final Cgroups cgroups;
  private final Limiter limiter;
  private final Interceptor interceptor = new Interceptor();
  private List<Mount> mounts = List.of();
  private List<FilePath> shared = List.of();
  private Redirect.@Nullable Result redirect;

  private Namespaces(Founders founders) {
    this.init = founders.init();
    this.keeper = founders.keeper();
    this.bubblewrap = founders.bubblewrap();
    this.keeperProcess = founders.keeperProcess();
    this.mounter = new Mounter(keeper);
    this.cgroups = new Cgroups(keeper);
    this.limiter = new Limiter(init, cgroups::apply, Self.uid() != 0);
  }

  /** They start with an empty root and no network. With {@code asRoot}, the user is 0 inside. */
  public static Namespaces create(Host host, FilePath bubblewrap, boolean asRoot) {
    return begin(host, bubblewrap, asRoot).complete(host);
  }

  /** They can wait like this for long, since nothing in them depends on the host's state yet. */
  static Namespaces begin(Host host, FilePath bubblewrap, boolean asRoot) {
    Founders founders = Founders.start(host, bubblewrap, asRoot);
    try {
      return new Namespaces(founders).prepareKeeper(host, founders.namespaces(), "enter");
    } finally {
      founders.namespaces().forEach(Fd::close);
    }
  }

  /** The host's mounts are taken as they are now. */
  Namespaces complete(Host host) {
    return prepareKeeper(host, List.of(), "copy-mounts");
  }

  private Namespaces prepareKeeper(Host host, List<Fd> fds, String request) {
    try {
      keeper.ask(fds, request);
      return this;
    } catch (IOException e) {
      close();
      throw NamespaceAdvice.explain(host, BermException.reason(e));
    }
  }

  /** Neither process has anything to say until it is asked, so what can be read is its end. */
  boolean areWaiting() {
    try {
      return !Poll.one(init.frames().socket(), Poll.READ, 0)
          && !Poll.one(keeper.frames().socket(), Poll.READ, 0);
    } catch (IOException e) {
      return false;
    }
  }

  /** Steers the new network's traffic to the gateway, once. */
  Redirect.Result redirect() {
    if (redirect == null) {
      redirect = Redirect.install(this::socket);
    }
    return redirect;
  }

  public Channel init() {
    return init;
  }

  public Channel keeper() {
    return keeper;
  }

  public Cgroups cgroups() {
    return cgroups;
  }

  public Limiter limiter() {
    return limiter;
  }

  public Interceptor interceptor() {
    return interceptor;
  }

  /** Builds the view, and returns notes on anything that was done another way than planned. */
  public List<String> mount(Plan plan, List<Overlay> overlays) {
    return mount(plan, overlays, List.of(), List.of());
  }

  /**
   * Also shows some paths again under {@link #SHARED}, and lets some devices of the host be used.
   */
  public List<String> mount(
      Plan plan, List<Overlay> overlays, List<FilePath> shared, List<FilePath> devices) {
    mounts = plan.mounts();
    this.shared = shared;
    Holding holding = plan.policy().files().holding();
    if (holding.control() == WriteControl.GATE) {
      GateTable table = new GateTable(plan, true);
      if (table.hasGatedRoots()) {
        interceptor.use(new WriteGate(plan.project(), table, Landlock.probe()));
      }
      if (!holding.roots().isEmpty()) {
        interceptor.add(new FolderRenames(init, cgroups, interceptor));
      }
    }
    if (!plan.policy().commands().isEmpty()) {
      interceptor.expect("execve", "execveat");
    }
    return mounter.build(plan, overlays, shared, devices);
  }

  /** For use after {@link #mount}. */
  public LiveMounts liveMounts() {
    return new KeeperMounts(keeper, shared);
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
