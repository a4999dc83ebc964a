package dev.berm.backend.qemu;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.BuiltSandbox;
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
import dev.berm.backend.guest.GuestEngine;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.Fd;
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
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A throwaway virtual machine whose commands are root. QEMU itself runs in a default sandbox, which
 * enforces the file rules on everything that it shares, and has no network.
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
        WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.OVERLAY,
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
  public void prefork(HostEnvironment host, boolean containers) {
    prefork.begin(host);
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    GuestImage.requireMachine();
    FilePath qemu = RequiredProgram.require(spec, PROGRAM, "qemu-system-x86");
    FilePath bubblewrap = RequiredProgram.require(spec, "bwrap", "bubblewrap");
    boolean wantsContainers = spec.option(BackendOption.Name.CONTAINERS).isPresent();
    GuestImage.require(spec.host(), wantsContainers);
    Landlock.probe().require();
    VmConfig config = new VmConfig(qemu, spec.limits());
    try (GuestLaunch launch = new GuestLaunch(spec)) {
      VmmSandbox vmm =
          new VmmSandbox(
              wantsContainers ? Optional.of(new VmContainerEngine(spec)) : Optional.empty());
      launch.setEngine(vmm);
      return start(spec, launch, vmm, bubblewrap, config);
    } catch (IOException e) {
      throw new BermException(
          "start the machine with " + qemu, e, "make the guest again with: berm prepare");
    }
  }

  private SandboxHandle start(
      SandboxSpec spec, GuestLaunch launch, VmmSandbox vmm, FilePath bubblewrap, VmConfig config)
      throws IOException {
    HostEnvironment host = spec.host();
    EnforcementReport report = spec.enforcement();
    List<Limit> limits = spec.limits();
    Plan planned =
        vmm.containers.isPresent() ? VmContainerEngine.addTo(spec.plan(), host) : spec.plan();
    Plan inner = GuestMounts.of(spec, planned, true, Set.of("passwd", "group", "nsswitch.conf"));
    List<FilePath> shared = shared(inner);

    List<Mount> added = new ArrayList<>();
    for (String name : GuestImage.NAMES) {
      FilePath source = GuestImage.folder(host).child(name);
      added.add(Mount.own(Mount.Kind.OWN_FILE, VmConfig.FILES.child(name), source, "the guest"));
    }
    added.add(Guest.programMount(host));
    added.add(
        Mount.own(
            Mount.Kind.PRIVATE, SCRATCH, launch.folder(), "what the guest writes to its disk"));
    vmm.containers.ifPresent(engine -> added.add(engine.storeMount()));
    Plan around = planned.plus(added, Map.of());
    List<FilePath> devices = config.hasKvm() ? List.of(VmConfig.KVM) : List.of();
    Namespaces space = prefork.take(host, bubblewrap);
    vmm.view =
        Optional.of(
            new BubblewrapSandbox(spec, space, launch.listeners(), around, shared, devices, false));
    if (vmm.gate().isPresent()) {
      spec.attachJournal().accept(vmm.gate().get());
      report.gap(
          Feature.STEPS,
          "the write gate sees only the machine's file server, so a run is one step");
    }
    if (vmm.gate().isPresent() && around.generates(GitLocations.SYSTEM_CONFIG)) {
      space.liveMounts().append(GitLocations.SYSTEM_CONFIG, IGNORE_INODES);
    }
    // The command's variables could change what QEMU does, so it gets none of them.
    Plan bare =
        around
            .withFolders(FilePath.ROOT, around.stateFolder())
            .withMounts(List.of(), Map.of())
            .withVariables(new TreeMap<>());
    vmm.start(
        bare.with(Map.of("TMPDIR", SCRATCH.toString())),
        config.command(vmm.containers.map(_ -> VmContainerEngine.DISK)),
        launch.streams());

    Guest guest = launch.awaitInit("QEMU", "make the guest again with: berm prepare");
    for (FilePath path : shared) {
      guest.init().ask(List.of(), "bind", IN_GUEST + path, path);
    }
    // ssh and Java take root's home from /etc/passwd, not from HOME.
    if (!host.home().within(FilePath.of("/root")) && !spec.project().isHosted()) {
      guest.init().ask(List.of(), "bind", IN_GUEST + host.home(), "/root");
    }
    for (Limit limit : limits) {
      if (limit.kind() == Limit.Kind.TIMEOUT) {
        space.init().send(List.of(), "watch", limit.amount() + GRACE_MILLIS, 0, 0);
      }
    }
    report.describe(
        "a QEMU machine ("
            + (config.hasKvm() ? "KVM" : "emulated")
            + ") inside the default sandbox",
        Landlock.probe().abi());
    report.gap(
        Feature.PRIVILEGES, "commands are root in the machine, and can lift its process limit");
    report.note("the system is the guest's, and what is installed in it ends with the run");
    if (vmm.containers.isPresent()) {
      report.note("the container engine runs in the machine, on the guest's kernel");
    }
    if (!config.canHaveSeveralCpus()) {
      report.note(
          "the machine has one CPU, since a QEMU before 8.1 can hang when it emulates more");
    }
    String path =
        planned.variables().getOrDefault("PATH", new Variable("", RuleSource.builtIn(""))).value();
    Map<String, String> set =
        Map.of("USER", "root", "LOGNAME", "root", "PATH", path + ":" + SYSTEM_PATH);
    return guest.toRootSandbox(
        inner.plus(List.of(), set).with(Map.of("SHELL", "/bin/bash")),
        limit -> config.apply(limit, guest.init()));
  }

  /** The outermost of the guest's mounts. Its temporary folders are its own. */
  static List<FilePath> shared(Plan inner) {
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
  private static final class VmmSandbox implements GuestEngine {
    private final Optional<VmContainerEngine> containers;
    private Optional<BubblewrapSandbox> view = Optional.empty();
    private Optional<RunningSandbox> sandbox = Optional.empty();
    private volatile Set<Limit.Kind> reached = Set.of();

    VmmSandbox(Optional<VmContainerEngine> containers) {
      this.containers = containers;
    }

    void start(Plan plan, List<String> command, List<Fd> streams) throws IOException {
      RunningSandbox around = new BuiltSandbox(view.orElseThrow()).confine(List.of());
      around.job().start(plan, command, streams, false);
      sandbox = Optional.of(around);
    }

    @Override
    public void stop(boolean clean) {
      sandbox.ifPresent(around -> {
        around.finish();
        reached = around.await(_ -> {}).limits();
      });
      sandbox = Optional.empty();
    }

    @Override
    public Optional<LiveMounts> liveMounts() {
      return view.flatMap(BubblewrapSandbox::liveMounts);
    }

    @Override
    public Optional<WriteGate> gate() {
      return view.flatMap(BubblewrapSandbox::gate);
    }

    @Override
    public Set<Limit.Kind> reached() {
      return reached;
    }

    @Override
    public void serveContainers(
        Guest guest, RunningSandbox inside, Plan plan, AuditLog log, Diagnostics diagnostics) {
      containers.ifPresent(engine -> engine.listen(guest, plan, inside, log, diagnostics));
    }

    @Override
    public void close() {
      view.ifPresent(BubblewrapSandbox::close);
      containers.ifPresent(VmContainerEngine::close);
    }
  }
}
