package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.ResourceLimiter;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.network.LoopbackListener;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A container, gVisor sandbox or virtual machine in which berm-guest has started. Only its standard
 * streams reach the host. A backend examines it, and then turns it into a sandbox.
 */
public final class Guest {
  /** What no guest can do. */
  public static final Map<Feature, String> REFUSALS =
      Map.of(
          Feature.TRACE, "Berm cannot see the system calls in a guest",
          Feature.UNIX_SOCKETS, "no socket of the host's is passed into a guest",
          Feature.SSH_AGENT, "no socket of the host's is passed into a guest");

  /** Where a guest finds berm-guest. Disks that users have already prepared run this path. */
  public static final FilePath INIT = FilePath.of("/.berm/berm-init");

  private static final String NO_CGROUP =
      "this sandbox has none; see what is missing with berm doctor";

  /** Init and its multiplexer thread, which a cgroup counts too. */
  public static final int OWN_THREADS = 2;

  private final GuestLaunch launch;
  private final String engineName;

  Guest(GuestLaunch launch, String engineName) {
    this.launch = launch;
    this.engineName = engineName;
  }

  /** Puts berm-guest at {@link #INIT}. */
  public static Mount programMount(HostEnvironment host) {
    FilePath program = host.program().getFirst().child("berm-guest");
    return Mount.own(Mount.Kind.OWN_FILE, INIT, program, "the guest");
  }

  public ControlChannel init() {
    return launch.init;
  }

  /** Returns the answer to a request, also if that is "error". */
  public ControlChannel.Message ask(Object... words) {
    try {
      init().send(List.of(), words);
      return init().receive().orElseThrow(() -> new IOException("it has ended"));
    } catch (IOException e) {
      throw new BermException("examine the guest", e, "run: berm doctor");
    }
  }

  /** Makes the polled limits read memory from sysinfo, since gVisor's /proc lacks the figures. */
  public void expectGvisor() {
    try {
      init().send(List.of(), "count-kernel-memory");
    } catch (IOException e) {
      throw new BermException("examine the guest", e, "run: berm doctor");
    }
  }

  /** ABI 1 counts as none, because it forbids renames across folders. */
  public Landlock landlock() {
    int abi = ask("landlock-abi").value();
    return new Landlock(abi < 2 ? 0 : abi);
  }

  public void useGate(WriteGate gate) {
    launch.interceptor.use(gate);
  }

  /** Returns a port of the guest's loopback, for connections that its netfilter has redirected. */
  public int openRedirectPort() {
    return launch.demultiplexer.forwarder.openRedirectPort();
  }

  /** From now on, names resolve to the gateway's fake IPs, which the guest must redirect. */
  public void useRedirectPort() {
    launch.demultiplexer.forwarder.useRedirectPort();
  }

  /** Makes a Unix socket in the guest. The handler owns each connection, on a thread of its own. */
  public void listen(FilePath socket, Consumer<Fd> handler) throws IOException {
    launch.demultiplexer.forwarder.listen(socket, handler);
  }

  /** Returns a blocking connection to a Unix socket in the guest. If refused, it ends at once. */
  public Fd connect(FilePath socket) throws IOException {
    return launch.demultiplexer.forwarder.connect(OsText.encode(socket.toString()), true);
  }

  /** The image's variables, without the user's proxies, which engines add with passwords. */
  public Map<String, String> variables() {
    Map<String, String> variables = launch.demultiplexer.variables();
    variables.keySet().removeIf(name -> name.toLowerCase(Locale.ROOT).endsWith("_proxy"));
    return variables;
  }

  /**
   * Connects the guest to the gateway, and applies the limits.
   *
   * @param exact applies a limit by the engine's means, if it can; otherwise init enforces it
   */
  public SandboxHandle toSandbox(
      Plan plan, Landlock landlock, Function<Limit, Optional<AppliedLimit>> exact) {
    return toSandbox(plan, landlock, exact, false);
  }

  private SandboxHandle toSandbox(
      Plan plan, Landlock landlock, Function<Limit, Optional<AppliedLimit>> exact, boolean root) {
    startForwarding();
    EnforcementReport report = launch.spec.enforcement();
    ResourceLimiter limiter = new ResourceLimiter(init(), false);
    report.apply(
        launch.spec.limits(),
        limit -> exact.apply(limit).orElseGet(() -> limiter.apply(limit, NO_CGROUP)));
    if (landlock.abi() == 0) {
      report.gap(
          Feature.SEPARATION,
          "the commands of a live sandbox can trace each other and open each other's streams");
    }
    report.note("standard input is read ahead, also if the command never reads it");
    launch.takeOver();
    return new GuestSandbox(this, launch, plan, limiter, landlock, root, new ArrayList<>());
  }

  /** The same for a virtual machine, whose commands are root and are not confined inside it. */
  public SandboxHandle toRootSandbox(Plan plan, Function<Limit, Optional<AppliedLimit>> exact) {
    return toSandbox(plan, new Landlock(0), exact, true);
  }

  /** Opens the ports that lead to the gateway, and checks that the guest has no other route. */
  private void startForwarding() {
    PortForwarder ports = launch.demultiplexer.forwarder;
    List<Integer> hostPorts = launch.spec.network().hostPorts();
    ports.open(launch.listeners().loopback().orElseThrow(), hostPorts);
    // The answer comes after any failure to listen. in_place.c's own check holds for any route.
    if (!ask("no-route").name().equals("ok") && launch.inPlace.isEmpty()) {
      throw new BermException(
          engineName
              + " has given the sandbox a network of its own; check its settings, or choose another backend");
    }
    for (int port :
        Stream.concat(hostPorts.stream(), Stream.of(LoopbackListener.PROXY_PORT)).toList()) {
      if (!ports.listensAt(port)) {
        throw new BermException(
            "cannot offer port %s inside %s; use a port above 1023, or another backend"
                .formatted(port, engineName));
      }
    }
    String others =
        ports.listensAt(LoopbackListener.DNS_PORT)
            ? "reaches a host only by its name, which resolves to a loopback address, and only at port 80, 443 or one that a rule names"
            : "reaches only host ports";
    EnforcementReport report = launch.spec.enforcement();
    report.gap(Feature.TRANSPARENCY, "a program that ignores the proxy variables " + others);
  }
}
