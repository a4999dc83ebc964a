package dev.berm.backend.qemu;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WriteGate;
import dev.berm.backend.bubblewrap.BubblewrapSandbox;
import dev.berm.backend.bubblewrap.NamespacePrefork;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.Variable;
import dev.berm.git.GitLocations;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A throwaway machine whose commands are root. QEMU itself is the command of a default sandbox,
 * which holds the file rules on all that it shares, and has no network.
 */
public final class Qemu implements Backend {
  private static final String PROGRAM = "qemu-system-x86_64";
  private static final FilePath SCRATCH = FilePath.of("/.berm/scratch");
  private static final String IN_GUEST = "/.berm/host";
  private static final String SYSTEM_PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  /**
   * A staged file lands under another inode, and the guest's kernel keeps the first one's number
   * while the file is open. Git would record that, and stop a rebase at the next pick.
   */
  private static final String IGNORE_INODES = "[core]\n\tcheckStat = minimal\n";

  /** Root could stop the guest's own timer, so the host's follows this much later. */
  private static final long GRACE_MILLIS = 10_000;

  /** As user 0, QEMU shows the guest the user's files as root's own. */
  private final NamespacePrefork prefork = new NamespacePrefork(true);

  @Override
  public String name() {
    return "qemu";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(
        WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.LAYER,
        RequiredProgram.findAll(host, project, "bwrap", PROGRAM),
        false,
        true,
        false);
  }

  @Override
  public Map<Feature, String> refusals() {
    return Guest.REFUSALS;
  }

  @Override
  public void prefork(HostEnvironment host) {
    prefork.begin(host);
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    GuestImage.requireMachine();
    FilePath qemu = RequiredProgram.require(spec, PROGRAM, "qemu-system-x86");
    FilePath bubblewrap = RequiredProgram.require(spec, "bwrap", "bubblewrap");
    GuestImage.require(spec.host());
    Landlock.probe().require();
    VmConfig config = new VmConfig(qemu, spec.limits());
    Guest guest = new Guest(spec);
    try {
      return start(spec, guest, bubblewrap, config);
    } catch (IOException e) {
      guest.close();
      throw new BermException(
          "start the machine with " + qemu, e, "make the guest again with: berm prepare");
    } catch (RuntimeException e) {
      guest.close();
      throw e;
    }
  }

  private Guest start(SandboxSpec spec, Guest guest, FilePath bubblewrap, VmConfig config)
      throws IOException {
    HostEnvironment host = spec.host();
    EnforcementReport found = spec.enforcement();
    List<Limit> limits = spec.limits();
    Plan planned = spec.plan();
    Plan inner = GuestMounts.of(spec, planned, true, Set.of("passwd", "group", "nsswitch.conf"));
    List<FilePath> shared = shared(inner);

    List<Mount> added = new ArrayList<>();
    for (String name : GuestImage.NAMES) {
      added.add(
          Mount.own(
              Mount.Kind.OWN_FILE,
              VmConfig.FILES.child(name),
              GuestImage.folder(host).child(name),
              "the guest"));
    }
    added.add(Guest.programMount(host));
    added.add(
        Mount.own(
            Mount.Kind.PRIVATE, SCRATCH, guest.folder(), "what the guest writes to its disk"));
    Plan around = planned.plus(added, Map.of());
    List<FilePath> devices = config.hasKvm() ? List.of(VmConfig.KVM) : List.of();
    Namespaces space = prefork.take(host, bubblewrap);
    Outer outer =
        new Outer(
            new BubblewrapSandbox(spec, space, guest.listeners(), around, shared, devices), guest);
    guest.runBy(outer);
    if (outer.gate().isPresent()) {
      outer.gate().get().expectFileServer(Namespaces.SHARED);
      found.gap(
          Feature.STEPS,
          "the write gate sees only the machine's file server, so a run is one step");
    }
    if (outer.gate().isPresent() && around.generates(GitLocations.SYSTEM_CONFIG)) {
      space.liveMounts().append(GitLocations.SYSTEM_CONFIG, IGNORE_INODES);
    }
    // The command's variables could steer QEMU, so it gets none of them.
    Plan bare =
        around
            .withFolders(FilePath.ROOT, around.stateFolder())
            .withMounts(List.of(), Map.of())
            .withVariables(new TreeMap<>());
    outer.start(bare.with(Map.of("TMPDIR", SCRATCH.toString())), config.command());

    guest.greet("QEMU", "make the guest again with: berm prepare");
    for (FilePath path : shared) {
      guest.init().ask(List.of(), "bind", IN_GUEST + path, path);
    }
    // That is where ssh and Java look for root's home.
    if (!host.home().within(FilePath.of("/root")) && !spec.project().isHosted()) {
      guest.init().ask(List.of(), "bind", IN_GUEST + host.home(), "/root");
    }
    found.apply(limits, guest.limiter(limit -> config.hold(limit, guest.init()))::apply);
    for (Limit limit : limits) {
      if (limit.kind() == Limit.Kind.TIMEOUT) {
        space.init().send(List.of(), "watch", limit.amount() + GRACE_MILLIS, 0, 0);
      }
    }
    found.describe(
        "a QEMU machine ("
            + (config.hasKvm() ? "KVM" : "emulated")
            + ") inside the default sandbox",
        Landlock.probe().abi());
    found.gap(
        Feature.PRIVILEGES, "commands are root in the machine, and can lift its process limit");
    found.note("the system is the guest's, and what is installed in it ends with the run");
    if (!config.canHaveSeveralCpus()) {
      found.note("the machine has one CPU, since a QEMU before 8.1 can hang when it emulates more");
    }
    String path =
        planned.variables().getOrDefault("PATH", new Variable("", RuleSource.builtIn(""))).value();
    Map<String, String> set =
        Map.of("USER", "root", "LOGNAME", "root", "PATH", path + ":" + SYSTEM_PATH);
    return guest.settle(
        inner.plus(List.of(), set).with(Map.of("SHELL", "/bin/bash")), new Landlock(0), true);
  }

  /** The outermost of the guest's mounts. Its temporary folders are its own. */
  private static List<FilePath> shared(Plan inner) {
    List<FilePath> paths = new ArrayList<>(List.of(Guest.INIT));
    for (Mount mount : inner.mounts()) {
      if (mount.kind() != Mount.Kind.TEMPORARY
          && (!mount.kind().showsHost() || Stat.exists(mount.path()))) {
        paths.add(mount.path());
      }
    }
    return List.copyOf(FilePath.outermost(paths));
  }

  /** The sandbox around QEMU. */
  private static final class Outer implements Guest.Engine {
    private final BubblewrapSandbox view;
    private final Guest guest;
    private Optional<RunningSandbox> sandbox = Optional.empty();
    private volatile Set<Limit.Kind> reached = Set.of();

    Outer(BubblewrapSandbox view, Guest guest) {
      this.view = view;
      this.guest = guest;
    }

    void start(Plan plan, List<String> command) throws IOException {
      RunningSandbox around = view.confineServer(plan);
      around.job().start(plan, command, guest.streams(), false);
      sandbox = Optional.of(around);
    }

    @Override
    public void stop(boolean tidy) {
      sandbox.ifPresent(around -> {
        around.finish();
        reached = around.await(_ -> {}).limits();
      });
      sandbox = Optional.empty();
    }

    @Override
    public Optional<LiveMounts> liveMounts() {
      return view.liveMounts();
    }

    @Override
    public Optional<WriteGate> gate() {
      return view.gate();
    }

    @Override
    public Set<Limit.Kind> reached() {
      return reached;
    }

    @Override
    public void close() {
      view.close();
    }
  }
}
