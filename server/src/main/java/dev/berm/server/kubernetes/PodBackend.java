package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.container.EngineLimits;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Variable;
import dev.berm.os.FileContents;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The pod's sandbox container, whose process 1 connects to the supervisor. Both containers share a
 * network namespace, so no NetworkPolicy can tell them apart. The guest program therefore isolates
 * the sandbox itself, and this class checks that it did.
 *
 * @param canary a port outside the pod that is known to listen
 */
record PodBackend(Fd initListener, InetSocketAddress canary) implements Backend {
  /** As in pod.yaml. */
  private static final int INIT_PORT = 49982;

  /** Where both containers mount a shared volume, which is read-only in the sandbox. */
  private static final FilePath SHARED = FilePath.of("/.berm");

  private static final int TIMEOUT_MILLIS = 40_000;

  static Fd listen() {
    try {
      Fd socket = Sockets.tcp(InetAddress.ofLiteral("127.0.0.1"));
      Sockets.listen(socket, new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), INIT_PORT));
      return socket;
    } catch (IOException e) {
      throw new BermException(
          "listen for the sandbox's container", e, "run this only in Berm's own pods");
    }
  }

  @Override
  public String name() {
    return Cluster.NAME;
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return Capabilities.of(WriteControl.RULES);
  }

  @Override
  public Map<Feature, String> refusals() {
    return Guest.REFUSALS;
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    try (GuestLaunch launch = new GuestLaunch(spec)) {
      Set<String> etcFiles = Set.of("passwd", "group", "hosts", "resolv.conf", "nsswitch.conf");
      Plan plan = adaptToPod(GuestMounts.of(spec, spec.plan(), false, etcFiles));
      acceptInit(launch);
      Guest guest = launch.awaitInit("the pod's runtime", "check its image");
      return toSandbox(spec, guest, plan, requireIsolation(guest));
    } catch (IOException e) {
      throw new BermException(
          "join the sandbox's container", e, "check that its image can be pulled");
    }
  }

  /**
   * Copies the certificates to the shared volume. The refusal file is left out, since a copy would
   * miss later lines.
   */
  private static Plan adaptToPod(Plan plan) throws IOException {
    List<Mount> mounts = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.TEMPORARY) {
        FilePath homes = EphemeralHome.HOME.parent();
        mounts.add(
            mount.path().equals(EphemeralHome.HOME)
                ? new Mount(mount.kind(), homes, mount.source(), mount.rule(), Optional.empty())
                : mount);
      } else if (mount.kind() == Mount.Kind.OWN_FILE
          && mount.path().parent().equals(SHARED)
          && mount.path().name().endsWith(".pem")) {
        FileContents.copy(FilePath.of(mount.source()), mount.path(), 0644);
        mounts.add(mount);
      }
    }
    SortedMap<String, Variable> variables = new TreeMap<>(plan.variables());
    variables.remove("BERM_REFUSALS");
    return plan.withMounts(mounts, Map.of()).withVariables(variables);
  }

  /** No command has run yet, so the first to connect is the first process. */
  private void acceptInit(GuestLaunch launch) throws IOException {
    try (initListener) {
      Fd container =
          (Poll.one(initListener, Poll.READ, TIMEOUT_MILLIS)
                  ? Sockets.accept(initListener)
                  : Optional.<Fd>empty())
              .orElseThrow(() -> new Errno(Errno.ETIMEDOUT));
      Fd wire = launch.streams().getFirst().duplicate();
      Thread.ofPlatform().daemon().start(() -> copy(container, wire));
      Thread.ofPlatform().daemon().start(() -> copy(wire, container));
    }
  }

  /** The descriptors last as long as this process does. */
  private static void copy(Fd from, Fd to) {
    byte[] piece = new byte[1 << 16];
    try {
      for (int count; (count = from.read(piece, 0, piece.length)) > 0; ) {
        to.write(piece, 0, count);
      }
    } catch (Errno _) {
      // The other end has gone.
    }
    Sockets.endOutput(to);
  }

  private void reachCanary() {
    try {
      Sockets.connect(Sockets.tcp(canary.getAddress()), canary, 5000).close();
    } catch (IOException e) {
      throw new BermException(
          "test the sandbox's isolation, since its pod does not reach the server",
          e,
          "let sandbox pods connect to Berm's servers, as deploy/berm.yaml does");
    }
  }

  /**
   * A SYN that is cut off gets no answer, and no timeout would be both short and safe. So the
   * sandbox's connection must still be unanswered after the supervisor has completed two later
   * ones.
   */
  private String requireIsolation(Guest guest) {
    String mechanism = guest.ask("isolation").detail();
    reachCanary(); // also resolves the next hop, which could delay the sandbox's SYN
    if (!(canary.getAddress() instanceof Inet4Address)) {
      throw new BermException(
          "cannot test the sandbox's isolation on IPv6 alone; give the pods IPv4 addresses too");
    }
    String address = canary.getAddress().getHostAddress();
    boolean started = guest.ask("probe", address, canary.getPort()).name().equals("ok");
    reachCanary();
    reachCanary();
    if (!started || !guest.ask("no-reach").name().equals("ok")) {
      throw new BermException(
          "the sandbox can reach the network past Berm's gateway, so no command may run; use Linux 5.14 or later with seccomp listeners, or a RuntimeClass that allows user namespaces, such as gVisor's");
    }
    return mechanism;
  }

  private static SandboxHandle toSandbox(
      SandboxSpec spec, Guest guest, Plan plan, String mechanism) {
    EnforcementReport found = spec.enforcement();
    Landlock landlock = guest.landlock();
    boolean tied = mechanism.equals("loopback");
    found.describe(
        "a container of a restricted pod, "
            + (tied ? "sockets tied to its loopback" : "a network namespace")
            + ", seccomp filter, no capabilities",
        landlock.abi());
    if (tied) {
      found.note("there is no UDP and no IPv6, not on the localhost either");
    }
    Map<String, String> own = guest.variables();
    own.keySet().removeIf(name -> name.startsWith("KUBERNETES_"));
    return EngineLimits.toSandbox(guest, plan.with(own), landlock);
  }
}
