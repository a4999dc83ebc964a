package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ScmRights;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.Listeners;
import dev.berm.network.LoopbackListener;
import dev.berm.state.HostEnvironment;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A boundary whose first process is reached by its standard streams alone: in a container, under
 * gVisor or in a machine. A backend starts its engine on {@link #streams}, calls {@link #greet},
 * applies limits, and ends with {@link #settle}.
 */
public final class Guest implements SandboxHandle {
  /** What no guest can do. */
  public static final Map<Feature, String> REFUSALS =
      Map.of(
          Feature.TRACE, "Berm cannot see the system calls in a guest",
          Feature.SSH_AGENT, "no socket of the host's is passed into a guest");

  /**
   * Where a guest finds berm-guest. The virtual machines that users have prepared run this path.
   */
  public static final FilePath INIT = FilePath.of("/.berm/berm-init");

  /** The first process and its bridge, which a cgroup counts too. */
  public static final int OWN_THREADS = 2;

  /** An emulated machine on a busy host can take minutes. */
  private static final int START_MILLIS = 600_000;

  /** What runs the guest. */
  public interface Engine {
    /** Returns once nothing runs in the guest. With {@code tidy}, the guest has said so itself. */
    void stop(boolean tidy);

    /** That of the sandbox around the guest's file server. */
    default Optional<WriteGate> gate() {
      return Optional.empty();
    }

    default Set<Limit.Kind> reached() {
      return Set.of();
    }

    /** Those under the guest's file server, if Berm can reach them. */
    default Optional<LiveMounts> liveMounts() {
      return Optional.empty();
    }

    /** Called once, after {@link #stop}. */
    void close();
  }

  private final SandboxSpec spec;
  private final ControlChannel init;
  private final Fd far;
  private final Demultiplexer demultiplexer;
  private final StderrTail tail;
  private final Listeners listeners;
  private final SyscallInterceptor interceptor = new SyscallInterceptor();
  private Optional<Engine> engine = Optional.empty();
  private Optional<RunFolder> folder = Optional.empty();
  private Optional<Plan> plan = Optional.empty();
  private Optional<ResourceLimiter> limiter = Optional.empty();
  private boolean root;
  private Landlock landlock = new Landlock(0);

  public Guest(SandboxSpec spec) {
    this.spec = spec;
    try {
      Fd.Pair channel = ScmRights.socketPair();
      Fd.Pair wire = ScmRights.socketPair();
      this.init = new ControlChannel(channel.first(), START_MILLIS);
      this.far = wire.second();
      this.demultiplexer = new Demultiplexer(wire.first(), channel.second());
      this.tail = new StderrTail();
    } catch (Errno e) {
      throw new BermException(
          "make the guest's channels", e, "close some files, or raise ulimit -n");
    }
    demultiplexer.start();
    demultiplexer.spawn(tail::collect);
    try {
      this.listeners =
          Listeners.openOnHost(
              Optional.of(demultiplexer.ports()::connect), spec.network(), List.of());
    } catch (BermException e) {
      streams().forEach(Fd::close);
      init.close();
      throw e;
    }
  }

  /** Puts berm-guest at {@link #INIT}. */
  public static Mount programMount(HostEnvironment host) {
    FilePath program = host.program().getFirst().child("berm-guest");
    return Mount.own(Mount.Kind.OWN_FILE, INIT, program, "the guest");
  }

  /** A folder on the host for the engine's files, which goes when this closes. */
  public FilePath folder() {
    if (folder.isEmpty()) {
      folder = Optional.of(new RunFolder(spec.project()));
    }
    return folder.get().path();
  }

  /** From now on, closing this closes the engine. */
  public void runBy(Engine runner) {
    engine = Optional.of(runner);
  }

  /** The engine's standard input, output and error. */
  public List<Fd> streams() {
    return List.of(far, far, tail.sink());
  }

  /**
   * Waits for the first process, opens the ways to the gateway, and checks that there is no other.
   */
  public void greet(String engineName, String remedy) {
    awaitStart(engineName, remedy);
    openWays(engineName);
  }

  /** The first half of {@link #greet}. */
  public void awaitStart(String engineName, String remedy) {
    streams().forEach(Fd::close);
    try {
      init.answer();
    } catch (IOException e) {
      throw new BermException(
          BermException.REFUSED,
          engineName + " could not start the sandbox; " + remedy,
          tail.lines());
    }
  }

  /** The second half of {@link #greet}. */
  public void openWays(String engineName) {
    List<Integer> hostPorts = spec.network().hostPorts();
    demultiplexer.ports().open(listeners.reception().orElseThrow(), hostPorts);
    if (!ask("no-route").name().equals("ok")) {
      throw new BermException(
          engineName
              + " has given the sandbox a network of its own; check its settings, or choose another backend");
    }
    for (int port :
        Stream.concat(hostPorts.stream(), Stream.of(LoopbackListener.PROXY_PORT)).toList()) {
      if (!demultiplexer.ports().listensAt(port)) {
        throw new BermException(
            "cannot offer port "
                + port
                + " inside "
                + engineName
                + "; use a port above 1023, or another backend");
      }
    }
    String others =
        demultiplexer.ports().listensAt(LoopbackListener.DNS_PORT)
            ? "reaches a host only by its name, which resolves to a loopback address, and only at port 80, 443 or one that a rule names"
            : "reaches only host ports";
    spec.enforcement()
        .gap(Feature.TRANSPARENCY, "a program that ignores the proxy variables " + others);
  }

  /** For a request whose answer, good or bad, is a finding. */
  public ControlChannel.Message ask(Object... words) {
    try {
      init.send(List.of(), words);
      return init.receive().orElseThrow(() -> new IOException("it has ended"));
    } catch (IOException e) {
      throw new BermException("examine the guest", e, "run: berm doctor");
    }
  }

  /** For a runtime that may be gVisor, whose /proc the watcher of limits must read another way. */
  public void recognizeKernel() {
    if (ask("show", "/proc/self/smaps_rollup").detail().isEmpty()) {
      expectGvisor();
    }
  }

  /** Like {@link #recognizeKernel}, where there is no doubt. */
  public void expectGvisor() {
    try {
      init.send(List.of(), "count-kernel-memory");
    } catch (IOException e) {
      throw new BermException("examine the guest", e, "run: berm doctor");
    }
  }

  /** Those that the engine has given the first process. */
  public Map<String, String> variables() {
    return demultiplexer.variables();
  }

  /** Its fallbacks act inside the guest. */
  public ResourceLimiter limiter(Function<Limit, Optional<AppliedLimit>> exact) {
    limiter = Optional.of(new ResourceLimiter(init, exact, false));
    return limiter.get();
  }

  /**
   * Says how the guest is to confine its commands.
   *
   * @param inner the guest's Landlock, which guards sockets and separates commands
   * @param asRoot whether commands keep every privilege that the guest has
   */
  public Guest settle(Plan built, Landlock inner, boolean asRoot) {
    plan = Optional.of(built);
    landlock = inner;
    root = asRoot;
    if (inner.abi() == 0) {
      spec.enforcement()
          .gap(
              Feature.SEPARATION,
              "the commands of a live sandbox can trace each other and open each other's streams");
    }
    spec.enforcement().note("standard input is read ahead, also if the command never reads it");
    return this;
  }

  @Override
  public ControlChannel init() {
    return init;
  }

  @Override
  public Plan plan() {
    return plan.orElseThrow();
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
  public void confine(List<Fd> streams, boolean separateCommands) {
    try {
      if (landlock.abi() == 0) {
        init.send(List.of(), "skip-confinement", root ? "everything" : "landlock");
      } else {
        landlock.addSocketRules(init);
      }
      if (!root) {
        SeccompFilter.apply(init, limiter.orElseThrow().usesAffinity());
      }
      limiter.orElseThrow().watch(root ? List.of() : plan().mounts());
    } catch (IOException e) {
      throw new BermException("confine the guest", e, "choose a runtime with seccomp filters");
    }
    interceptor.prepare(init);
    if (separateCommands && landlock.abi() > 0) {
      landlock.addSeparationRules(init);
    }
  }

  @Override
  public Optional<LiveMounts> liveMounts() {
    return engine.flatMap(Engine::liveMounts);
  }

  @Override
  public Optional<WriteGate> gate() {
    return engine.flatMap(Engine::gate).or(interceptor::gate);
  }

  @Override
  public PidNamespace pidNamespace() {
    return PidNamespace.OPAQUE;
  }

  @Override
  public Set<Limit.Kind> reached() {
    return engine.map(Engine::reached).orElse(Set.of());
  }

  @Override
  public void awaitEmpty() {
    demultiplexer.abandon();
    engine.ifPresent(runner -> runner.stop(demultiplexer.hasEndedCleanly()));
    demultiplexer.close();
  }

  @Override
  public void close() {
    streams().forEach(Fd::close);
    init.close();
    awaitEmpty();
    interceptor.gate().ifPresent(WriteGate::close);
    engine.ifPresent(Engine::close);
    engine = Optional.empty();
    folder.ifPresent(RunFolder::close);
    if (plan.isEmpty()) {
      listeners.close(); // no stage has taken them over
    }
  }
}
